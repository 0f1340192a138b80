// Package audit says what a machine's settings mean for latency. It only reads, and so changes nothing.
package audit

import (
	"slices"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

// A Status says whether a finding calls for a change.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Warn    Status = "warn"
	Unknown Status = "unknown"
)

// A Loop is the kind of work that the CPUs are meant for.
type Loop string

// The kinds of loop.
const (
	Sleeps Loop = "sleep"
	Polls  Loop = "poll"
)

// A Finding is the outcome of one check. Only a warning has boot options or commands.
type Finding struct {
	Topic    string    `json:"topic"`
	Status   Status    `json:"status"`
	Seen     string    `json:"seen"`
	Why      string    `json:"why"`
	Fix      string    `json:"fix"`
	Boot     []string  `json:"boot,omitempty"`
	Commands []Command `json:"commands,omitempty"`
}

// A check judges one setting.
type check struct {
	topic   string
	applies func(subject) bool // nil for always
	judge   func(subject) outcome
	why     string
	advise  func(subject) advice
}

// A subject is the machine under audit.
type subject struct {
	machine.Facts
	loop     Loop
	cpus     rt.CPUSet // those that the facts are about
	realTime rt.CPUSet // those to set aside
	others   rt.CPUSet // those that take over their work
	live     *survey   // nil for a saved result
}

// setAside returns cpus in order, without the first if no other would be left for the kernel's housekeeping.
func setAside(cpus, online rt.CPUSet) rt.CPUSet {
	cpus = cpus.Without(nil)
	if slices.Equal(cpus, online) && len(cpus) > 1 {
		return cpus[1:]
	}
	return cpus
}

func newSubject(facts machine.Facts, cpus rt.CPUSet, loop Loop) subject {
	online := rt.CPUSet(facts.Online.Value)
	if len(cpus) == 0 {
		cpus = online
	}
	s := subject{Facts: facts, loop: loop, cpus: cpus, realTime: setAside(cpus, online)}
	s.others = online.Without(s.realTime)
	notIsolated := s.others.Without(rt.CPUSet(facts.Isolated.Value))
	if len(notIsolated) > 0 {
		s.others = notIsolated
	}
	return s
}

// Findings audits the facts of a saved result, for a loop on cpus, or on all of them for none. Problems come first.
func Findings(facts machine.Facts, cpus rt.CPUSet, loop Loop) []Finding {
	return newSubject(facts, cpus, loop).findings()
}

func (s subject) findings() (findings []Finding) {
	for _, c := range slices.Concat(kernelChecks, isolationChecks, powerChecks, backgroundChecks, limitChecks) {
		if c.applies != nil && !c.applies(s) {
			continue
		}
		got := c.judge(s)
		change := c.advise(s)
		finding := Finding{Topic: c.topic, Status: got.status, Seen: got.seen, Why: c.why, Fix: change.text}
		if got.status == Warn {
			finding.Boot = change.boot
			finding.Commands = change.commands
		}
		findings = append(findings, finding)
	}
	order := []Status{Warn, Unknown, OK}
	slices.SortStableFunc(findings, func(a, b Finding) int { return slices.Index(order, a.Status) - slices.Index(order, b.Status) })
	return findings
}
