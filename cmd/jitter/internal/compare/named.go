package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/takt/takt/jitter"
)

// This file compares threads by name, where a program has named them. Such threads do different work, so the worst thread's
// figures would hide a regression in the other threads.

// nameOf returns a name for t that is the same in every run. t.Name is not, as jitter watch adds a number to it if several threads
// share the name.
func nameOf(t *jitter.Thread) string {
	if t.Watched != nil {
		return cmp.Or(t.Watched.Name, t.Name)
	}
	return t.Name
}

// threadsByName groups the threads of r by name. It returns nil unless a program named them.
func threadsByName(r *jitter.Result) map[string][]jitter.Thread {
	if !r.Sampling.Named {
		return nil
	}
	threads := map[string][]jitter.Thread{}
	for _, t := range r.Threads {
		threads[nameOf(&t)] = append(threads[nameOf(&t)], t)
	}
	// An unnamed thread inherits its program's name. So threads with one name are told apart by priority and period.
	byJob := map[string][]jitter.Thread{}
	for name, named := range threads {
		differ := slices.ContainsFunc(named, func(t jitter.Thread) bool { return jobOf(&t) != jobOf(&named[0]) })
		for _, t := range named {
			key := name
			if differ {
				key += " (" + jobOf(&t) + ")"
			}
			byJob[key] = append(byJob[key], t)
		}
	}
	return byJob
}

// jobOf returns a phrase with the priority of the watched thread t, and its period to three digits. It returns "" for any other
// thread, so the tasks of a [jitter.Recorder] that share a name are never told apart.
func jobOf(t *jitter.Thread) string {
	if t.Watched == nil {
		return ""
	}
	job := fmt.Sprint("priority ", t.Priority.OrZero())
	if t.Rate.N > 0 {
		job += fmt.Sprintf(", every %.3gms", t.Rate.Per.Seconds()*1000/float64(t.Rate.N))
	}
	return job
}

// missingThread looks for a thread that is in most of runs but not in all, since that thread's figures cannot be judged. It
// returns a phrase that names the thread, or "" if there is none.
func missingThread(runs []*Run) string {
	counts := map[string]int{}
	for _, r := range runs {
		for name := range r.periods {
			counts[name]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if 2*counts[name] > len(runs) && counts[name] < len(runs) {
			return fmt.Sprintf("the thread %s is in only %d of its %d runs", name, counts[name], len(runs))
		}
	}
	return ""
}

// figuresByName returns every figure for each thread name in r. If threads share a name, each figure is the worst among them.
func figuresByName(r *jitter.Result) (list []namedFigure) {
	threads := threadsByName(r)
	for _, name := range slices.Sorted(maps.Keys(threads)) {
		alone := *r
		alone.Threads = threads[name]
		latency := latencyView(&alone, true)
		var figures []namedFigure
		if latency != nil {
			figures = latency.named(kindNames[:])
		}
		for _, f := range append(figures, workFigures(&alone, latency)...) {
			f.name += " of " + name
			list = append(list, f)
		}
	}
	return list
}

// named returns the view's figures, labelled with names in order.
func (v *runView) named(names []string) (list []namedFigure) {
	for i, name := range names {
		list = append(list, namedFigure{name, kindNames[i], v.Figures[i]})
	}
	return list
}

// comparesByName reports whether all the runs have named threads, and some run has several names.
func comparesByName(runs []*Run) bool {
	unnamed := func(r *Run) bool { return r.byName == nil }
	several := func(r *Run) bool { return len(r.periods) > 1 }
	return !slices.ContainsFunc(runs, unnamed) && slices.ContainsFunc(runs, several)
}

// periodsOf returns, for each thread name in r, the shortest period of those threads in nanoseconds, or 0 if none has a period.
func periodsOf(r *jitter.Result) map[string]float64 {
	periods := map[string]float64{}
	for name, threads := range threadsByName(r) {
		var all []float64
		for _, t := range threads {
			if t.Rate.N > 0 {
				all = append(all, float64(t.Rate.Per)/float64(t.Rate.N))
			}
		}
		periods[name] = 0
		if all != nil {
			periods[name] = slices.Min(all)
		}
	}
	return periods
}

// unequalPeriods names a thread whose period is not the same in all runs, or returns "". If no run has more than one thread name,
// the threads are compared even if their names differ.
func unequalPeriods(runs []*Run) string {
	const sameWithin = 1.02 // jitter watch estimates a period from the deadlines, which may follow another clock
	single := !slices.ContainsFunc(runs, func(r *Run) bool { return len(r.periods) > 1 })
	periods := map[string][]float64{}
	for _, r := range runs {
		for name, period := range r.periods {
			if single {
				name = "the loop"
			}
			if period > 0 {
				periods[name] = append(periods[name], period)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(periods)) {
		shortest, longest := slices.Min(periods[name]), slices.Max(periods[name])
		if longest > shortest*sameWithin {
			return fmt.Sprintf("the period of %s is %s in one and %s in another", name, nanosCell(shortest), nanosCell(longest))
		}
	}
	return ""
}
