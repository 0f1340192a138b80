package analysis

import "slices"

// This file decides, from the few samples that the kernel's tick gives, in which function a task ran.

const (
	// A function is named if it has two thirds of a cycle's samples, and there are minSamples or more.
	minSamples = 3
	// Failing that, it must have most of them, and two thirds of minPooledSamples or more from all the task's long cycles.
	minPooledSamples = 6
	// sameCode is how near two addresses without a symbol must be to count as one place, in bytes.
	sameCode = 256
	// maxPooled bounds the places in a pool.
	maxPooled = 64
)

// A code is the place of one sample. The zero code is unknown.
type code struct {
	function string // its name or, without a symbol, its binary and offset
	file     string // on which that function was called, if any

	// These are set only without a symbol.
	binary  string
	address uint64
}

// resembles reports whether two samples count together. All calls on one file do.
func (c code) resembles(other code) bool {
	switch {
	case c.file != "" || other.file != "":
		return c.file == other.file
	case c.binary != "" && c.binary == other.binary:
		return max(c.address, other.address)-min(c.address, other.address) < sameCode
	}
	return c.function == other.function
}

// A pool counts a task's samples from all long cycles, by place.
type pool struct {
	places []pooledPlace
	total  int
}

type pooledPlace struct {
	code
	count, thisCycle int
}

// add takes the samples of one long cycle, and returns the place where the task ran.
func (p *pool) add(samples []code) code {
	if len(p.places) >= maxPooled {
		p.places = slices.DeleteFunc(p.places, func(place pooledPlace) bool { return place.count*maxPooled <= 2*p.total })
	}
	for i := range p.places {
		p.places[i].thisCycle = 0
	}
	for _, sample := range samples {
		p.count(sample)
	}
	for _, place := range p.places {
		byItself := len(samples) >= minSamples && 3*place.thisCycle >= 2*len(samples)
		byPool := 2*place.thisCycle > len(samples) && p.total >= minPooledSamples && 3*place.count >= 2*p.total
		if byItself || byPool {
			return place.code
		}
	}
	return code{}
}

func (p *pool) count(sample code) {
	p.total++
	i := slices.IndexFunc(p.places, func(place pooledPlace) bool { return place.resembles(sample) })
	if i < 0 && len(p.places) >= maxPooled {
		return
	}
	if i < 0 {
		i = len(p.places)
		p.places = append(p.places, pooledPlace{code: sample})
	}
	place := &p.places[i]
	place.count++
	place.thisCycle++
	if sample.file != "" {
		place.function = sample.function
	}
}
