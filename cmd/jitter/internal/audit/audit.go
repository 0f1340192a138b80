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

// A Loop is the kind of real-time loop that the machine is audited for.
type Loop string

// The kinds of loop.
const (
	Sleeps Loop = "sleep" // the loop sleeps until each deadline
	Polls  Loop = "poll"  // the loop busy-waits, and never sleeps
)

// A Finding is the outcome of one check. Only a warning has boot parameters or commands.
type Finding struct {
	Topic    string    `json:"topic"` // the name of the setting
	Status   Status    `json:"status"`
	Seen     string    `json:"seen"`           // the setting's current value
	Why      string    `json:"why"`            // why the setting matters for latency
	Fix      string    `json:"fix"`            // how to change the setting, in words
	Boot     []string  `json:"boot,omitempty"` // parameters to add to the kernel command line
	Commands []Command `json:"commands,omitempty"`
}

// A check judges one setting of the machine, and produces a [Finding].
type check struct {
	topic   string
	applies func(system) bool // reports whether to run the check; nil means always
	judge   func(system) outcome
	why     string // why the setting matters for latency
	advise  func(system) advice
}

// A system is the machine under audit, with its CPUs divided into real-time and housekeeping ones.
type system struct {
	machine.Facts
	loop         Loop
	cpus         rt.CPUSet  // the CPUs that the per-CPU facts describe
	realTime     rt.CPUSet  // the CPUs to set aside for the loop
	housekeeping rt.CPUSet  // the CPUs that run everything else, such as interrupts and kernel threads
	live         *liveState // what only the running machine can tell; nil when auditing a saved result
}

// realTimeCPUsOf returns cpus, sorted. If cpus are all the online CPUs and there are several, it leaves out the first, for the
// kernel's housekeeping.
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
