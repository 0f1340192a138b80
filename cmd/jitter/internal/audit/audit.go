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
	applies func(system) bool // nil for always
	judge   func(system) outcome
	why     string
	advise  func(system) advice
}

// A system is the machine under audit, with its CPUs divided into real-time and housekeeping ones.
type system struct {
	machine.Facts
	loop         Loop
	cpus         rt.CPUSet  // the CPUs that the facts are about
	realTime     rt.CPUSet  // the CPUs to set aside for the loop
	housekeeping rt.CPUSet  // the CPUs that take over the other work
	live         *liveState // nil for a saved result
}

// realTimeCPUsOf returns cpus in order, without the first if no online CPU would be left for the kernel's housekeeping.
func realTimeCPUsOf(cpus, online rt.CPUSet) rt.CPUSet {
	cpus = cpus.Without(nil)
	if slices.Equal(cpus, online) && len(cpus) > 1 {
		return cpus[1:]
	}
	return cpus
}

func newSystem(facts machine.Facts, cpus rt.CPUSet, loop Loop) system {
	online := rt.CPUSet(facts.Online.Value)
	if len(cpus) == 0 {
		cpus = online
	}
	s := system{Facts: facts, loop: loop, cpus: cpus, realTime: realTimeCPUsOf(cpus, online)}
	s.housekeeping = online.Without(s.realTime)
	notIsolated := s.housekeeping.Without(rt.CPUSet(facts.Isolated.Value))
	if len(notIsolated) > 0 {
		s.housekeeping = notIsolated
	}
	return s
}

// Findings audits the facts of a saved result, for a loop on cpus, or on all CPUs if cpus is empty. Warnings come first.
func Findings(facts machine.Facts, cpus rt.CPUSet, loop Loop) []Finding {
	return newSystem(facts, cpus, loop).findings()
}

func (s system) findings() (findings []Finding) {
	for _, c := range slices.Concat(kernelChecks, isolationChecks, powerChecks, backgroundChecks, quotaChecks) {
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
