package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// workRows returns a table of the work time and CPU time of each thread that did work in its cycles. In this package a table is a
// slice of rows, of which the first is the heading.
func workRows(r *jitter.Result) [][]string {
	rows := [][]string{{"work", "p50", "p99", "max", "finish max", "overruns", "wall", "user", "system"}}
	for _, t := range r.Threads {
		if t.Work == nil || t.Finish == nil {
			continue
		}
		row := []string{
			t.Name, term.Figure(t.Work.P50), term.Figure(t.Work.P99), term.Figure(t.Work.Max),
			term.Figure(t.Finish.Max), term.Figure(t.Overruns),
		}
		if t.Usage != nil {
			row = append(row, term.Figure(t.Usage.Wall), term.Figure(t.Usage.User), term.Figure(t.Usage.System))
		}
		rows = append(rows, row)
	}
	return rows
}

func spikeRows(spikes []threadSpike) [][]string {
	rows := [][]string{{"spike", "thread", "at", "cause"}}
	for _, s := range spikes {
		rows = append(rows, []string{s.Latency.String(), s.Thread, s.timeText(), s.causeText() + s.detailsInBrackets()})
	}
	return rows
}

// settingRows returns a table of each setting, as requested and as the run really had it.
func settingRows(r *jitter.Result) [][]string {
	rows := [][]string{{"setting", "asked", "obtained"}}
	for _, key := range slices.Sorted(maps.Keys(r.Obtained)) {
		rows = append(rows, []string{key, cmp.Or(r.Asked[key], term.Blank), r.Obtained[key]})
	}
	return rows
}

// machineRows returns a table of the entries of facts that identify the machine.
func machineRows(facts map[string]string) [][]string {
	rows := [][]string{{"fact", "value"}}
	for _, key := range []string{"host", "model", "bios", "cpu", "microcode", "arch", "online", "kernel", "kernel_build"} {
		if facts[key] != "" {
			rows = append(rows, []string{key, facts[key]})
		}
	}
	return rows
}
