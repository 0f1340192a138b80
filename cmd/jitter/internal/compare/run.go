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

// A Run is the summary that a comparison keeps of one result, or of a group of repeats.
type Run struct {
	Name     string
	Err      error     // why it could not be read; the rest is then unset
	Files    []string  // the files that the run was read from
	Start    time.Time // of a group, the earliest; zero if unknown
	Verdict  jitter.Verdict
	Reason   string // for a verdict that is no pass, or a run that is not complete
	Complete bool
	Duration jitter.Nanos
	Threads  int
	Facts    map[string]string // settings, machine and labels

	settings      map[string]string // that repeats must share
	polled        bool
	watched       bool               // so the number of its threads is no setting
	interruptions float64            // per second, on the worst thread of a poll, or unknown
	deadlines     jitter.Count       // as far as they are known
	latency, wake *runView           // nil if not recorded
	work          []namedFigure      // of the worst thread
	byName        []namedFigure      // of each thread, if a program named them
	periods       map[string]float64 // in nanoseconds, by the name of each such thread
	culprits      *culpritSet        // nil if no task could be named
	first         firstCulprit
	members       []*Run // of a group
}

// A runView holds a run's figures for one distribution.
type runView struct {
	Figures [len(kindNames)]figure // of its worst thread
	Shape   plot.Shape             // of all threads together
}

// clockNoise is the difference, in nanoseconds, that reading the clock can make by itself.
const clockNoise = 100

// Summarise judges r by the limits, if there are any, and keeps what a comparison needs.
func Summarise(name string, r *jitter.Result, limits []jitter.Limit) *Run {
	return summarise(name, r, limits, true)
}

// summarise is Summarise, but works out how the run varies, which is slow, only if withParts is set.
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

// withoutHelpers returns r with only the threads that its watch judged, if that leaves any.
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

// settingsOf returns r's settings, without what is calibrated anew in each run.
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

// incompleteReason says why r's figures do not stand for a whole run, or returns "".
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
		case t.Wake.Unit != 0: // cyclictest records no more than it was asked to
			continue
		}
		for _, name := range []string{"lateness", "work", "finish"} {
			d := t.Distribution(name)
			if d != nil && !slices.Max(figuresOf(d)).Known() {
				return fmt.Sprintf("a figure of %s is unknown on %s", name, t.Name)
			}
		}
	}
	return ""
}

// figuresOf returns d's p50, p99, p99.9 and maximum, indexed by the kinds of figure that precede missedShare.
func figuresOf(d *jitter.Distribution) []jitter.Nanos {
	return []jitter.Nanos{d.P50, d.P99, d.P999, d.Max}
}

// mergeDistribution merges into f the matching figure of d, a distribution of t. Only the maximum includes dropped samples.
func (f *figure) mergeDistribution(t *jitter.Thread, d *jitter.Distribution) {
	value := figuresOf(d)[f.kind]
	known := value.Known() && (t.Dropped == 0 || f.kind == maximum)
	f.mergeValue(float64(value), known, float64(max(d.Unit, clockNoise)))
	f.mergeInterval(d)
}

// latencyView returns the figures of latency, or nil if the result has only wake. Wake stands in for a watched thread that has no latency.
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
		case !r.Sampling.Watched || t.Missed.Known() || !hasLoop(r): // a thread without a grid must not hide what the loops beside it missed
			v.Figures[missedShare].mergeMissed(t)
		}
	}
	if all == nil {
		return nil
	}
	v.Shape = plot.Of(all...)
	return &v
}

func hasLoop(r *jitter.Result) bool {
	return slices.ContainsFunc(r.Threads, func(t jitter.Thread) bool { return t.Missed.Known() })
}

// mergeMissed merges into f the share of its deadlines that t missed.
func (f *figure) mergeMissed(t *jitter.Thread) {
	deadlines := float64(max(t.Deadlines(), 1))
	noiseFloor := 3 / deadlines // without a miss in n deadlines, the chance of one may still be 3/n
	f.mergeValue(float64(t.Missed)/deadlines, t.Missed.Known(), noiseFloor)
	f.minGrossBase = max(f.minGrossBase, minGrossMissed*maxParts/deadlines)
	f.low, f.high = f.Value, f.Value
}
