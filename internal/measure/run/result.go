package run

import (
	"cmp"
	"maps"
	"slices"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/result"
)

// Result returns what is known of the run so far, not yet judged. Its Obtained holds the settings that can differ from the plan's.
// With SkipFigures it has no threads.
//
// Unless full is set, Result leaves out what is costly: drift, timelines and the ranking. Each thread then lists its latest
// few spikes instead of its worst.
func (r *Run) Result(full bool) *result.Result {
	all := r.figures(full)
	all.Facts = r.facts
	all.Machine = maps.Clone(r.machine)
	if full {
		cause.FindPatterns(all)
	}
	result.MarkUncovered(all)
	return all
}

// Final waits until the figures are final, and returns the whole result.
func (r *Run) Final() *result.Result {
	<-r.ended
	return r.Result(true)
}

// figures builds the part of Result that needs r.mu. The run collects no samples meanwhile.
func (r *Run) figures(full bool) *result.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := &result.Result{
		Format:   result.Format,
		Ending:   r.ending,
		Start:    r.start,
		Duration: result.Nanos(max(min(r.end, r.now()), r.begin) - r.begin),
		Notes:    slices.Clone(r.notes.list),
		CPUTime:  result.Nanos(r.cpuTime),
		Obtained: result.Settings{},
		Setup:    result.Setup{Method: result.Method(r.plan.Method.Name)},
		Sampling: r.plan.Method.Sampling(),
	}
	switch {
	case r.ending == result.Running:
		all.CPUTime = result.Nanos(machine.ProcessCPU() - r.cpuFrom)
	case r.disturbed:
		all.Ending = result.Disturbed
	}
	r.source.fill(all, full)
	if len(all.Setup.CPUs) > 0 {
		all.Obtained["cpus"] = all.Setup.CPUs.String()
	}
	if r.analysis == nil {
		return all
	}
	all.Setup.Trace = r.analysis.Level()
	all.Obtained["trace"] = string(all.Setup.Trace)
	if full {
		busiest := slices.MaxFunc(all.Threads, func(a, b result.Thread) int { return cmp.Compare(a.Cycles, b.Cycles) })
		all.Ranking = r.source.ranking(int64(cause.CycleInterval(&busiest, all.Duration)))
	}
	return all
}
