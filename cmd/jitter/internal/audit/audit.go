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

// A check judges one fact. In fix, {cpus} stands for the CPUs to set aside, and {others} for the rest.
type check struct {
	topic, fact string
	good        func(apart rt.CPUSet, value string) bool
	why, fix    string
}

// Findings audits a machine for measuring on cpus, or on all of them for none.
func Findings(facts map[string]string, cpus rt.CPUSet) (list []Finding) {
	online, _ := rt.ParseCPUSet(facts["online"])
	if len(cpus) == 0 {
		cpus = online
	}
	// Some CPU must be left to do the kernel's chores.
	apart := cpus.Without(nil)
	if slices.Equal(apart, online) && len(apart) > 1 {
		apart = apart[1:]
	}
	fill := strings.NewReplacer("{cpus}", cmp.Or(apart.String(), "CPUS"), "{others}", cmp.Or(online.Without(apart).String(), "OTHER_CPUS"))
	for _, c := range checks {
		f := Finding{Topic: c.topic, Status: Warn, Seen: cmp.Or(facts[c.fact], machine.Unknown), Why: c.why, Fix: fill.Replace(c.fix)}
		if slices.Contains(strings.Fields(f.Seen), machine.Unknown) {
			f.Status = Unknown
		} else if c.good(apart, f.Seen) {
			f.Status = OK
		}
		list = append(list, f)
	}
	return list
}
