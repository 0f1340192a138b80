package analysis

import (
	"cmp"
	"slices"

	"github.com/takt/takt/internal/measure/cause"
)

// This file decides where a task ran during a long cycle, from the few profiling samples that the kernel's scheduler tick takes. A
// link ([cause.Link]) is one task's entry in the explanation of such a cycle.

const (
	// A cycle is attributed to a place that has two thirds of the cycle's samples, if the cycle has at least minSamples.
	minSamples = 3
	// Failing that, the place must have over half of the cycle's samples, and two thirds of the samples from all the task's long
	// cycles. Those must number at least minPooledSamples.
	minPooledSamples = 6
)

// A profile names the places at which one task ran in long cycles. A place is a function or, if no function stands out, a binary.
type profile struct {
	functions, binaries pool          // the samples of all the task's long cycles, by function and by binary
	usual               pool          // the samples of the task's normal cycles, by function
	undecided           []runningLink // the links so far, until there are minPooledSamples samples; their places may still change
}

// A runningLink is a link in which a task ran, with its samples.
type runningLink struct {
	*cause.Link
	functions, binaries pool
}

// nameLink adds link's samples, and the samples usual from normal cycles, to the profile. It sets link.Function and link.File if the
// samples are conclusive. A later call may still change both.
func (p *profile) nameLink(link *cause.Link, samples, usual []codePlace) {
	p.usual.add(usual)
	if len(samples) == 0 {
		return
	}
	var binaries []codePlace
	for _, sample := range samples {
		binaries = append(binaries, codePlace{function: describeBinary(sample.binary)})
	}
	l := runningLink{Link: link}
	l.functions.add(samples)
	l.binaries.add(binaries)
	p.functions.add(samples)
	p.binaries.add(binaries)

	p.undecided = append(p.undecided, l)
	for _, l := range p.undecided {
		place := p.placeOf(&l)
		l.Function = place.function
		l.File = place.file
	}
	if p.functions.total >= minPooledSamples {
		p.undecided = nil
	}
}

// placeOf returns the place at which l's task ran for longer than usual, or the zero codePlace if the samples are not conclusive.
func (p *profile) placeOf(l *runningLink) codePlace {
	if l.UsualWork == 0 {
		return cmp.Or(certainPlace(&l.functions, &p.functions), certainPlace(&l.binaries, &p.binaries))
	}
	// Ignore a place as usual work unless it accounts for at least half of the time by which the cycle exceeded its usual work.
	length, usualWork := float64(l.To-l.From), float64(l.UsualWork)
	isUsual := func(c codePlace) bool {
		ran := length * float64(p.functions.count(c)) / float64(p.functions.total)
		usually := usualWork * float64(p.usual.count(c)+1) / float64(p.usual.total+1) // +1: the next sample might be at c
		return ran-usually < (length-usualWork)/2
	}
	return certainPlace(l.functions.without(isUsual), p.functions.without(isUsual))
}

// describeBinary returns the text that replaces a function's name when the samples are spread over binary. It returns "" if binary is
// "".
func describeBinary(binary string) string {
	if binary == "" {
		return ""
	}
	return "functions of " + binary
}

// certainPlace returns the place to which a cycle can be attributed, or the zero codePlace. own holds that cycle's samples, and all
// holds the samples of all the task's long cycles.
func certainPlace(own, all *pool) codePlace {
	place := own.majority()
	byItself := own.total >= minSamples && own.hasTwoThirds(place)
	byAllCycles := all.total+all.leftOut >= minPooledSamples && all.total >= minSamples && all.hasTwoThirds(place)
	if (place.function == "" && place.file == "") || (!byItself && !byAllCycles) {
		return codePlace{}
	}
	if place.address != 0 { // without a symbol, the offsets differ from cycle to cycle, but the ranking needs one name
		return all.commonest(place)
	}
	return place
}

// isUndecided reports whether a later call of nameLink may still change the place of link.
func (p *profile) isUndecided(link *cause.Link) bool {
	return slices.ContainsFunc(p.undecided, func(l runningLink) bool { return l.Link == link })
}
