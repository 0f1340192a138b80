package analysis

import (
	"slices"
)

// This file counts profiling samples by their place in the program. The kernel's scheduler tick takes the samples.

const (
	// maxPlaceDistance is the distance below which two addresses without a symbol count as one place, in bytes.
	maxPlaceDistance = 256
	// maxPooled bounds the places in a pool.
	maxPooled = 64
)

// A codePlace is where in a program a sample was taken. The zero value is an unknown place.
type codePlace struct {
	function string // the function's name or, without a symbol, the binary and the offset
	file     string // the open file on which the function was called; empty if there is none

	binary  string // the executable or the library that holds the code
	address uint64 // the sampled address if it has no symbol; otherwise 0
}

// resembles reports whether c and other count as the same place. All calls on one open file count as one place.
func (c codePlace) resembles(other codePlace) bool {
	switch {
	case c.file != "" || other.file != "":
		return c.file == other.file
	case c.address != 0 && other.address != 0 && c.binary == other.binary:
		return max(c.address, other.address)-min(c.address, other.address) < maxPlaceDistance
	}
	return c.function == other.function
}

// A pool counts samples by place.
type pool struct {
	places  []pooledPlace
	total   int // the number of samples, including those whose place did not fit in places
	leftOut int // the number of samples that the method without removed; they are not in total
}

type pooledPlace struct {
	codePlace
	count int
}

// add counts samples. If the pool is full, it first drops the rarest places.
func (p *pool) add(samples []codePlace) {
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
				place.function = "" // different functions were called on this file
			}
		case len(p.places) < maxPooled:
			p.places = append(p.places, pooledPlace{codePlace: sample, count: 1})
		}
	}
}

// find returns the pool's first place that resembles c, or nil.
func (p *pool) find(c codePlace) *pooledPlace {
	i := slices.IndexFunc(p.places, func(place pooledPlace) bool { return place.resembles(c) })
	if i < 0 {
		return nil
	}
	return &p.places[i]
}

// count returns the number of samples at the place c.
func (p *pool) count(c codePlace) int {
	place := p.find(c)
	if place == nil {
		return 0
	}
	return place.count
}

// without returns a copy of p without the places for which match returns true.
func (p *pool) without(match func(codePlace) bool) *pool {
	rest := &pool{total: p.total}
	for _, place := range p.places {
		if match(place.codePlace) {
			rest.total -= place.count
			rest.leftOut += place.count
		} else {
			rest.places = append(rest.places, place)
		}
	}
	return rest
}

// commonest returns the place with the most samples among those that resemble c, or c if none does.
func (p *pool) commonest(c codePlace) codePlace {
	best := pooledPlace{codePlace: c}
	for _, place := range p.places {
		if place.resembles(c) && place.count > best.count {
			best = place
		}
	}
	return best.codePlace
}

// majority returns the place that has over half of the samples, or the zero codePlace.
func (p *pool) majority() codePlace {
	for _, place := range p.places {
		if 2*place.count > p.total {
			return place.codePlace
		}
	}
	return codePlace{}
}

// hasTwoThirds reports whether at least two thirds of the samples are at the place c.
func (p *pool) hasTwoThirds(c codePlace) bool { return 3*p.count(c) >= 2*p.total }
