package analysis

import (
	"slices"
)

// This file counts the samples that the kernel's tick gives, by place.

const (
	// sameCode is how near two addresses without a symbol must be to count as one place, in bytes.
	sameCode = 256
	// maxPooled bounds the places in a pool.
	maxPooled = 64
)

// A code is the place of one sample. The zero code is unknown.
type code struct {
	function string // its name or, without a symbol, its binary and offset
	file     string // on which that function was called, if any

	binary  string // the program or the library
	address uint64 // set only without a symbol
}

// resembles reports whether two samples count together. All calls on one file do.
func (c code) resembles(other code) bool {
	switch {
	case c.file != "" || other.file != "":
		return c.file == other.file
	case c.address != 0 && other.address != 0 && c.binary == other.binary:
		return max(c.address, other.address)-min(c.address, other.address) < sameCode
	}
	return c.function == other.function
}

// A pool counts samples by place.
type pool struct {
	places  []pooledPlace
	total   int
	leftOut int // samples that were taken, and are not in total
}

type pooledPlace struct {
	code
	count int
}

func (p *pool) add(samples []code) {
	if len(p.places) >= maxPooled {
		p.places = slices.DeleteFunc(p.places, func(place pooledPlace) bool { return place.count*maxPooled <= 2*p.total })
	}
	for _, sample := range samples {
		p.total++
		place := p.find(sample)
		switch {
		case place != nil:
			place.count++
			if place.file != "" && place.function != sample.function {
				place.function = "" // it was several calls on that file
			}
		case len(p.places) < maxPooled:
			p.places = append(p.places, pooledPlace{code: sample, count: 1})
		}
	}
}

// find returns the place that c counts for, or nil.
func (p *pool) find(c code) *pooledPlace {
	i := slices.IndexFunc(p.places, func(place pooledPlace) bool { return place.resembles(c) })
	if i < 0 {
		return nil
	}
	return &p.places[i]
}

// count returns the number of the samples that count for c.
func (p *pool) count(c code) int {
	place := p.find(c)
	if place == nil {
		return 0
	}
	return place.count
}

// without returns a copy of p that leaves out the samples of the places that match.
func (p *pool) without(match func(code) bool) *pool {
	rest := &pool{total: p.total}
	for _, place := range p.places {
		if match(place.code) {
			rest.total -= place.count
			rest.leftOut += place.count
		} else {
			rest.places = append(rest.places, place)
		}
	}
	return rest
}

// commonest returns the place with the most samples among those that resemble c, or c if none does.
func (p *pool) commonest(c code) code {
	best := pooledPlace{code: c}
	for _, place := range p.places {
		if place.resembles(c) && place.count > best.count {
			best = place
		}
	}
	return best.code
}

// majority returns the place that has over half of the samples, or the zero code.
func (p *pool) majority() code {
	for _, place := range p.places {
		if 2*place.count > p.total {
			return place.code
		}
	}
	return code{}
}

// hasTwoThirds reports whether that share of the samples, or more, count for c.
func (p *pool) hasTwoThirds(c code) bool { return 3*p.count(c) >= 2*p.total }
