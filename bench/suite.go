package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	defaultRounds   = 5
	defaultDuration = 2 * time.Second
)

// A suite is a group of tables that is chosen by name on the command line.
type suite struct {
	name     string
	about    string
	rounds   int           // 0 is defaultRounds
	duration time.Duration // of one run; 0 is defaultDuration
	needs    []need
	tables   []table
}

// A table compares contenders under one set of conditions.
type table struct {
	title      string
	note       string                // how to read the figures
	load       []string              // arguments of stress-ng, which runs throughout; nil is idle
	loadOn     func(*benchEnv) []int // the CPUs that the load is pinned to; nil leaves it to the scheduler
	columns    []column
	totals     []string // figures that are summed over the rounds, because a median would hide a rare fault
	contenders []contender
	targets    []target
}

// A column shows one figure.
type column struct {
	figure string
	unit   unit
}

// A contender is one row of a table: a tool or a setting that is measured. It has either run or inChild.
type contender struct {
	name string
	// run measures for d, by starting a program.
	run func(ctx context.Context, l *benchEnv, d time.Duration) (figures, error)
	// inChild measures for d, in a fresh copy of this program. The harness
	// adds that process's CPU use as the figure "CPU".
	inChild func(d time.Duration) (figures, error)
	// unprivileged makes root run inChild as nobody.
	unprivileged bool
}

// role names the role that runs c.inChild.
func (c contender) role(s suite, t table) string { return s.name + "/" + t.title + "/" + c.name }

// figures are the named results of one run.
type figures map[string]float64

var suites []suite

// register adds a suite. Call it as `var _ = register(suite{...})`.
func register(s suite) struct{} {
	suites = append(suites, s)
	for _, t := range s.tables {
		for _, c := range t.contenders {
			if c.inChild != nil {
				registerRole(c.role(s, t), c.inChild)
			}
		}
	}
	return struct{}{}
}

// chooseSuites returns the named suites, or all of them for no names.
func chooseSuites(names []string) ([]suite, error) {
	if len(names) == 0 {
		return suites, nil
	}
	var chosen []suite
	for _, name := range names {
		i := slices.IndexFunc(suites, func(s suite) bool { return s.name == name })
		if i < 0 {
			var known []string
			for _, s := range suites {
				known = append(known, s.name)
			}
			return nil, fmt.Errorf("no suite %q; there are %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, suites[i])
	}
	return chosen, nil
}
