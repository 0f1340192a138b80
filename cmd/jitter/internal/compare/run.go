package compare

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/jitter"
)

// A Run is the summary that a comparison keeps of one result, or of a group. A group is a directory of repeated runs with the same
// settings, and its figures are the medians of theirs.
type Run struct {
	Name     string
	Err      error     // why the run could not be read; Load then leaves the fields below unset
	Files    []string  // the files that the run was read from
	Start    time.Time // when the run, or a group's earliest run, began; zero if unknown
	Verdict  jitter.Verdict
	Reason   string // why the run does not pass or is not complete
	Complete bool
	Duration jitter.Nanos
	Threads  int
	Facts    map[string]string // the run's settings, the facts about its machine, and its labels

	settings      map[string]string  // the settings that all runs of a group must share
	polled        bool               // the threads polled the clock instead of sleeping
	watched       bool               // the run is from jitter watch, so its number of threads is not a setting
	interruptions float64            // interruptions per second on the worst thread of a poll, or unknown
	deadlines     jitter.Count       // the number of deadlines, from deadlinesOf
	latency, wake *runView           // the figures of each distribution; nil if the run did not record it
	work          []namedFigure      // the worst thread's figures of workDistributions
	byName        []namedFigure      // the figures for each thread name, if a program named its threads
	periods       map[string]float64 // the period for each thread name, in nanoseconds; 0 if it has none
	culprits      *culpritSet        // nil if the run was not traced, and so names no culprits
	first         firstCulprit
	members       []*Run // the runs of a group; nil for a single run
}

// A runView holds a run's figures for one distribution.
type runView struct {
	Figures [len(kindNames)]figure // each figure is the highest of any thread
	Shape   plot.Shape             // the histogram of all threads together, for the charts
}

// clockNoise is the difference, in nanoseconds, that reading the clock can make by itself.
const clockNoise = 100

// Summarise judges r by limits, if there are any, and returns a Run called name with what a comparison needs of r.
func Summarise(name string, r *jitter.Result, limits []jitter.Limit) *Run {
	return summarise(name, r, limits, true)
}

// summarise is Summarise with an option. Only if withParts is set does it do the slow work: computing the figures for each part of
// the run (see maxParts) and for each thread name.
func summarise(name string, r *jitter.Result, limits []jitter.Limit, withParts bool) *Run {
	if len(limits) > 0 {
		r.Judge(limits...)
	}
	r = withoutHelpers(r)
	run := &Run{Name: name, Verdict: r.Verdict, Duration: r.Duration, Threads: len(r.Threads), Facts: map[string]string{}}
	run.Start = r.Start
	run.settings = settingsOf(r)
	run.Reason = incompleteReason(r)
	run.Complete = run.Reason == "" && r.Verdict != jitter.Incomplete
	i := slices.IndexFunc(r.Limits, func(j jitter.Judgement) bool { return j.Verdict == r.Verdict })
	if i >= 0 && r.Verdict != jitter.Pass {
		run.Reason = r.Limits[i].String()
	}
	run.polled = r.Sampling.Gaps
	run.interruptions = interruptionRate(r)
	run.deadlines = deadlinesOf(r)
	run.watched = r.Sampling.Watched
	maps.Copy(run.Facts, r.Machine)
	maps.Copy(run.Facts, r.Obtained)
	delete(run.Facts, "work_steps") // calibrated anew in each run
	for key, value := range r.Labels {
		run.Facts["label "+key] = value
	}
	run.latency = latencyView(r, withParts)
	run.wake = view(r, "wake")
	run.work = workFigures(r, run.latency)
	run.periods = periodsOf(r)
	if withParts {
		run.byName = figuresByName(r)
	}
	run.culprits = culpritSetOf(r)
	run.first = firstCulpritOf(r)
	return run
}

// withoutHelpers returns r without the threads that jitter watch marked as helpers, which plain limits do not judge. If every
// thread is a helper, it returns r unchanged.
func withoutHelpers(r *jitter.Result) *jitter.Result {
	isHelper := func(t jitter.Thread) bool { return t.Helper }
	if !slices.ContainsFunc(r.Threads, isHelper) {
		return r
	}
	judged := *r
	judged.Threads = slices.DeleteFunc(slices.Clone(r.Threads), isHelper)
	if len(judged.Threads) == 0 {
		return r
	}
	return &judged
}

// deadlinesOf counts the first thread's deadlines. For a watched program it counts those of all threads, as they differ.
func deadlinesOf(r *jitter.Result) (count jitter.Count) {
	for _, t := range r.Threads {
		count += t.Cycles + t.Missed.OrZero()
		if !r.Sampling.Watched {
			break
		}
	}
	return count
}

// settingsOf returns r's settings, except those that vary by themselves between repeated runs.
func settingsOf(r *jitter.Result) map[string]string {
	settings := map[string]string{"threads": fmt.Sprint(len(r.Threads))}
	maps.Copy(settings, r.Obtained)
	delete(settings, "work_steps")
	if r.Sampling.Watched { // these are up to the program and the scheduler
		delete(settings, "threads")
		delete(settings, "cpus")
	}
	if r.Asked["spin"] == "auto" {
		settings["spin"] = "auto"
	}
	return settings
}

// incompleteReason returns why r's figures do not cover a whole run, or "" if they do.
func incompleteReason(r *jitter.Result) string {
	if r.Ending != jitter.Complete {
		return fmt.Sprintf("the run is not complete: its ending is %.40q", r.Ending)
	}
	t := result.Unmeasured(r)
	if t != nil && t.Unaccounted != "" {
		return t.Name + " " + t.Unaccounted
	}
	if t != nil && t.Unfinished > 0 {
		return "work did not finish on " + t.Name
	}
	if t != nil {
		return "there were no samples on " + t.Name
	}
	for i := range r.Threads {
		t := &r.Threads[i]
		switch {
		case t.Dropped != 0:
			return fmt.Sprintf("the percentiles leave out %v dropped samples on %s", t.Dropped, t.Name)
		case t.Unseen > 0 && t.UnseenMax > t.Lateness().Max:
			return fmt.Sprintf("%v cycles of %s are not on record, and may have been %v late", t.Unseen, t.Name, t.UnseenMax)
		case t.Wake.Unit != 0: // imported figures may be unknown because of the tool's options
			continue
		}
		for _, name := range []string{"lateness", "work", "finish"} {
			d := t.Distribution(name)
			if d != nil && !slices.Max(percentilesOf(d)).Known() {
				return fmt.Sprintf("a figure of %s is unknown on %s", name, t.Name)
			}
		}
	}
	return ""
}

// percentilesOf returns d's p50, p99, p99.9 and maximum, indexed by the kinds of figure that precede missedShare.
func percentilesOf(d *jitter.Distribution) []jitter.Nanos {
	return []jitter.Nanos{d.P50, d.P99, d.P999, d.Max}
}

// mergeDistribution merges into f the matching figure of d, a distribution of t. Only the maximum includes dropped samples.
func (f *figure) mergeDistribution(t *jitter.Thread, d *jitter.Distribution) {
	value := percentilesOf(d)[f.kind]
	known := value.Known() && (t.Dropped == 0 || f.kind == maximum)
	f.mergeValue(float64(value), known, float64(max(d.Unit, clockNoise)))
	f.mergeConfidenceInterval(d)
}

// latencyView returns r's figures of latency, or nil if r has only wake. For a watched thread that has no latency, it uses wake
// instead.
func latencyView(r *jitter.Result, withParts bool) *runView {
	if r.Setup.WakeOnly {
		return nil
	}
	v := view(r, "lateness")
	if withParts && v != nil {
		v.addParts(r)
	}
	return v
}

// view returns the figures of the named distribution, or nil if no thread has it.
func view(r *jitter.Result, name string) *runView {
	var v runView
	for i := range v.Figures {
		v.Figures[i].kind = i
	}
	var all []*jitter.Distribution
	for i := range r.Threads {
		t := &r.Threads[i]
		d := t.Distribution(name)
		if !d.Max.Known() {
			continue
		}
		all = append(all, d)
		for kind := range missedShare {
			v.Figures[kind].mergeDistribution(t, d)
		}
		switch {
		case r.Sampling.Gaps:
			v.Figures[missedShare].mergeTimeLost(t, r.Duration)
		case !r.Sampling.Watched || t.Missed.Known() || !hasPeriodicThread(r): // a thread without a period must not hide others' misses
			v.Figures[missedShare].mergeMissed(t)
		}
	}
	if all == nil {
		return nil
	}
	v.Shape = plot.Of(all...)
	return &v
}

func hasPeriodicThread(r *jitter.Result) bool {
	return slices.ContainsFunc(r.Threads, func(t jitter.Thread) bool { return t.Missed.Known() })
}

// mergeMissed merges into f the fraction of its deadlines that t missed.
func (f *figure) mergeMissed(t *jitter.Thread) {
	deadlines := float64(max(t.Deadlines(), 1))
	noiseFloor := 3 / deadlines // rule of three: after no miss in n deadlines, the probability of a miss may still be 3/n
	f.mergeValue(float64(t.Missed)/deadlines, t.Missed.Known(), noiseFloor)
	f.minGrossBase = max(f.minGrossBase, minGrossMissed*maxParts/deadlines)
	f.low, f.high = f.Value, f.Value
}
