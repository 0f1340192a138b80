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
	about    string        // a one-line description, for the usage text and the heading
	rounds   int           // how many times each contender runs; 0 means defaultRounds
	duration time.Duration // the length of one run; 0 means defaultDuration
	needs    []need
	tables   []table
}

// A table compares contenders under one set of conditions.
type table struct {
	title      string
	note       string                // text printed under the table, on how to read the figures
	load       []string              // the arguments of stress-ng, which runs throughout; nil means no load
	loadOn     func(*benchEnv) []int // the CPUs that the load is pinned to; nil leaves it to the scheduler
	columns    []column
	totals     []string // figures that are summed over the rounds, because a median would hide a rare fault
	contenders []contender
	targets    []target
}

// A column shows one figure of each contender.
type column struct {
	figure string // the key in [figures], which is also the column's heading
	unit   unit
}

// A contender is one row of a table: a tool or a setting that is measured. It has either run or inChild.
type contender struct {
	name string
	// run starts an external program that measures for d, and returns its figures.
	run func(ctx context.Context, env *benchEnv, d time.Duration) (figures, error)
	// inChild measures for d, in a child process that is a copy of this program. Unless it returns a figure "CPU", the child's CPU
	// use is added under that name.
	inChild func(d time.Duration) (figures, error)
	// unprivileged makes inChild run as the user nobody, if this process is root.
	unprivileged bool
}

// role returns the name of the [role] that runs c.inChild for table t of suite s.
func (c contender) role(s suite, t table) string { return s.name + "/" + t.title + "/" + c.name }

// figures are the named results of one run. Times are in ns, sizes in bytes, and percentages are fractions of 1, unless the name
// gives another unit.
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
