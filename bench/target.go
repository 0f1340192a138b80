package main

import "math"

// results are the median figures of each contender, by its name.
type results map[string]figures

// A value is computed from results. It is NaN if a figure is absent.
type value func(results) float64

func figure(contender, name string) value {
	return func(r results) float64 {
		if v, ok := r[contender][name]; ok {
			return v
		}
		return math.NaN()
	}
}

// ratio is contender a's figure divided by b's.
func ratio(name, a, b string) value {
	return func(r results) float64 { return figure(a, name)(r) / figure(b, name)(r) }
}

// excess is contender a's figure minus b's.
func excess(name, a, b string) value {
	return func(r results) float64 { return figure(a, name)(r) - figure(b, name)(r) }
}

// A target is an inclusive bound on a value.
type target struct {
	name        string
	value       value
	bound       float64
	unit        unit
	isMinimum   bool    // the bound is a minimum, not a maximum
	alternative *target // meeting this one is enough too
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
