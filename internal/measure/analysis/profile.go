package analysis

import (
	"cmp"
	"slices"

	"github.com/takt/takt/internal/measure/cause"
)

// This file decides, from the few samples that the kernel's tick gives, where a task ran.

const (
	// A place is named if it has two thirds of a cycle's samples, and there are minSamples or more.
	minSamples = 3
	// Failing that, it must have most of them, and two thirds of minPooledSamples or more from all the task's long cycles.
	minPooledSamples = 6
)

// A profile names the places at which one task ran in long cycles. A place is a function or, if no function stands out, a binary.
type profile struct {
	functions, binaries pool          // the samples of all those cycles
	usual               pool          // samples of the task's other cycles
	undecided           []runningLink // the first cycles, while there are too few samples
}

// A runningLink is a link in which a task ran, with its samples.
type runningLink struct {
	*cause.Link
	functions, binaries pool
}

// name takes the samples and the usual samples of link, and sets its Function and File if they are certain enough.
// A later call may still change them.
func (p *profile) name(link *cause.Link, samples, usual []code) {
	p.usual.add(usual)
	if len(samples) == 0 {
		return
	}
	var binaries []code
	for _, sample := range samples {
		binaries = append(binaries, code{function: describeBinary(sample.binary)})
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

// placeOf returns where l ran for longer than usual, or the zero code.
func (p *profile) placeOf(l *runningLink) code {
	if l.UsualWork == 0 {
		return cmp.Or(certainPlace(&l.functions, &p.functions), certainPlace(&l.binaries, &p.binaries))
	}
	// A place is usual unless it has grown by half as much as the cycle has.
	length, usualWork := float64(l.To-l.From), float64(l.UsualWork)
	isUsual := func(c code) bool {
		ran := length * float64(p.functions.count(c)) / float64(p.functions.total)
		usually := usualWork * float64(p.usual.count(c)+1) / float64(p.usual.total+1) // the next sample might have been there
		return ran-usually < (length-usualWork)/2
	}
	return certainPlace(l.functions.without(isUsual), p.functions.without(isUsual))
}

// describeBinary returns what stands in place of a function's name, for samples from all over binary. It is "" if that is unknown.
func describeBinary(binary string) string {
	if binary == "" {
		return ""
	}
	return "functions of " + binary
}

// certainPlace returns the place of a cycle, which has the samples own, or the zero code. all has those of all long cycles.
func certainPlace(own, all *pool) code {
	place := own.majority()
	byItself := own.total >= minSamples && own.hasTwoThirds(place)
	byAll := all.total+all.leftOut >= minPooledSamples && all.total >= minSamples && all.hasTwoThirds(place)
	if (place.function == "" && place.file == "") || (!byItself && !byAll) {
		return code{}
	}
	if place.address != 0 { // each cycle's samples lie at other offsets, and the culprit needs one name
		return all.commonest(place)
	}
	return place
}

// isUndecided reports whether a later call of name may still change the place of link.
func (p *profile) isUndecided(link *cause.Link) bool {
	return slices.ContainsFunc(p.undecided, func(l runningLink) bool { return l.Link == link })
}
