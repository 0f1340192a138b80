package report

import (
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

// coverageLabel starts the line that [coverage] returns. It is as wide as the labels of the verdict's reasons, so the texts align.
const coverageLabel = "  CPUs  "

// measuredCPUs returns the CPU of each pinned thread.
func measuredCPUs(r *jitter.Result) (measured rt.CPUSet) {
	for _, t := range r.Threads {
		if t.CPU.Known() {
			measured = append(measured, int(t.CPU))
		}
	}
	return measured
}

// coverage returns a phrase that lists the CPUs that the verdict covers, and any isolated CPUs that were not measured.
func coverage(r *jitter.Result) string {
	styleCoverage := styleOf(r).coverage
	if styleCoverage != nil {
		return styleCoverage(r)
	}
	measured := measuredCPUs(r)
	if len(measured) == 0 {
		return "unknown, as no thread is on record as pinned"
	}
	isolated := rt.CPUSet(r.Facts.Isolated.Value)
	text := measured.String()
	if len(measured.Without(isolated)) == 0 {
		text += " (isolated)"
	}
	if len(measured) < len(r.Threads) {
		text += ", and wherever the unpinned threads ran"
	}
	unmeasured := isolated.Without(measured)
	if len(unmeasured) > 0 {
		text += "; not the isolated " + unmeasured.String()
	}
	return text
}
