// Package audit says what a machine's settings mean for latency. It works from the
// facts that a result carries, and so changes nothing.
package audit

import (
	"cmp"
	"slices"
	"strings"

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

// A Finding is the outcome of one check.
type Finding struct {
	Topic  string `json:"topic"`
	Status Status `json:"status"`
	Seen   string `json:"seen"`
	Why    string `json:"why"`
	Fix    string `json:"fix"`
}

// A check judges one setting.
type check struct {
	topic string
	judge func(subject) outcome
	why   string
	fix   string // {cpus} stands for the real-time CPUs, and {others} for the rest
}

// A subject is the machine under audit.
type subject struct {
	machine.Facts
	realTime rt.CPUSet // the CPUs to set aside
}

// Findings audits a machine for measuring on cpus, or on all of them for none.
func Findings(facts machine.Facts, cpus rt.CPUSet) []Finding {
	online := rt.CPUSet(facts.Online.Value)
	if len(cpus) == 0 {
		cpus = online
	}
	realTime := cpus.Without(nil) // sorted
	if slices.Equal(realTime, online) && len(realTime) > 1 {
		realTime = realTime[1:] // some CPU must be left for the kernel's housekeeping
	}
	fill := strings.NewReplacer(
		"{cpus}", cmp.Or(realTime.String(), "CPUS"),
		"{others}", cmp.Or(online.Without(realTime).String(), "OTHER_CPUS"),
	)
	var findings []Finding
	for _, c := range checks {
		got := c.judge(subject{facts, realTime})
		findings = append(findings, Finding{Topic: c.topic, Status: got.status, Seen: got.seen, Why: c.why, Fix: fill.Replace(c.fix)})
	}
	return findings
}
