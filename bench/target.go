package main

import "math"

// results holds the figures of each contender over all rounds, by the contender's name.
type results map[string]figures

// A value computes one number from results, for a target or a table cell. The number is NaN if a figure that it needs is absent.
type value func(results) float64

// figure returns the value that is contender's figure called name.
func figure(contender, name string) value {
	return func(r results) float64 {
		if v, ok := r[contender][name]; ok {
			return v
		}
		return math.NaN()
	}
}

// ratio returns the value a / b, for the figure called name of the contenders a and b.
func ratio(name, a, b string) value {
	return func(r results) float64 { return figure(a, name)(r) / figure(b, name)(r) }
}

// excess returns the value a - b, for the figure called name of the contenders a and b.
func excess(name, a, b string) value {
	return func(r results) float64 { return figure(a, name)(r) - figure(b, name)(r) }
}

// A target is an inclusive bound on a value.
type target struct {
	name        string
	value       value
	bound       float64
	unit        unit
	isMinimum   bool    // whether bound is a minimum, not a maximum
	alternative *target // another target that may be met instead, or nil
}

func atMost(name string, v value, bound float64, u unit) target {
	return target{name: name, value: v, bound: bound, unit: u}
}

func atLeast(name string, v value, bound float64, u unit) target {
	return target{name: name, value: v, bound: bound, unit: u, isMinimum: true}
}

func (t target) or(alternative target) target {
	t.alternative = &alternative
	return t
}

// met reports whether r meets the target or its alternative. NaN meets no bound.
func (t target) met(r results) bool {
	if t.alternative != nil && t.alternative.met(r) {
		return true
	}
	if t.isMinimum {
		return t.value(r) >= t.bound
	}
	return t.value(r) <= t.bound
}
