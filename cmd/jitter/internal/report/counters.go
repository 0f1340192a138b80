package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// eventRows returns a table of each thread's hardware performance counters (PMU), averaged per cycle of work.
func eventRows(r *jitter.Result) [][]string {
	rows := [][]string{{"per cycle", "CPU cycles", "instructions", "cache misses"}}
	for _, t := range r.Threads {
		u := t.Usage
		if u == nil || t.Work == nil {
			continue
		}
		rows = append(rows, []string{
			t.Name, countPer(u.CPUCycles, t.Cycles), countPer(u.Instructions, t.Cycles), countPer(u.CacheMisses, t.Cycles),
		})
	}
	return rows
}

// counterRows returns a table of each thread's context switches, migrations and page faults.
func counterRows(r *jitter.Result) [][]string {
	rows := [][]string{{"thread", "switches", "involuntary", "migrations", "minor faults", "major faults"}}
	for _, t := range r.Threads {
		u := t.Usage
		if u == nil {
			continue
		}
		rows = append(rows, []string{
			t.Name, term.Figure(u.Voluntary.Plus(u.Involuntary)), term.Figure(u.Involuntary),
			countPer(u.Migrations, 1), term.Figure(u.MinorFaults), term.Figure(u.MajorFaults),
		})
	}
	return rows
}

// countPer formats n/per with at least two digits. It returns "unavailable" if n is unknown or per is not positive.
func countPer(n, per jitter.Count) string {
	switch {
	case !n.Known() || per <= 0:
		return "unavailable"
	case per > 1 && n/per >= 10 && n/per < 100: // two digits would turn 99.5 into 1e+02
		return fmt.Sprintf("%.0f", float64(n)/float64(per))
	case per > 1 && n > 0 && n < per/1000:
		return "<0.001"
	case per > 1 && n/per < 10:
		return fmt.Sprintf("%.2g", float64(n)/float64(per))
	}
	return (n / per).String()
}

// counterSummary returns a phrase with the kernel's counters, summed over all threads. It returns "" if a thread has no counters.
func counterSummary(r *jitter.Result) string {
	var involuntary, migrations, faults jitter.Count
	for _, t := range r.Threads {
		if t.Usage == nil {
			return ""
		}
		involuntary = involuntary.Plus(t.Usage.Involuntary)
		migrations = migrations.Plus(t.Usage.Migrations)
		faults = faults.Plus(t.Usage.MinorFaults).Plus(t.Usage.MajorFaults)
	}
	return fmt.Sprintf("involuntary switches %v, migrations %s, page faults %v", involuntary, countPer(migrations, 1), faults)
}

// idleRemark returns a note on whether the CPUs stayed out of the barred idle states, which are the states that --cstates was meant
// to prevent. It uses the kernel's usage counters, and returns "" if there is nothing to report.
func idleRemark(r *jitter.Result) string {
	var barred, entered []string
	var entries jitter.Count
	for _, t := range r.Threads {
		for _, s := range t.Idle {
			switch {
			case !s.Barred:
			case !s.Entries.Known():
				return "The idle states' usage counters cannot be read, so it is unknown whether the CPUs kept out of them."
			case s.Entries > 0:
				entered = append(entered, s.Name)
				entries += s.Entries
			default:
				barred = append(barred, s.Name)
			}
		}
	}
	list := func(names []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
	}
	switch {
	case entries > 0:
		return fmt.Sprintf("Barring idle states did not work: the CPUs entered %s %v times. "+
			"Some governors, such as haltpoll, heed only --cstates hold.", list(entered), entries)
	case len(barred) > 0 && r.Setup.CStates == jitter.Disable:
		return fmt.Sprintf("Disabling worked: the CPUs never entered %s. "+
			"They are back on now, so a program may wake later.", list(barred))
	}
	return ""
}
