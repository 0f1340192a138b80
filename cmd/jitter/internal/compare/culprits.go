package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/takt/takt/jitter"
)

const (
	// A culprit keeps recurring if it has at least minRecurringSpikes spikes, and they span at least the fraction
	// minRecurringSpan of the run.
	minRecurringSpikes = 8
	minRecurringSpan   = 0.25
	// A culprit counts as new if the time lost to it is at least newFactor times that in the baseline.
	newFactor = 10
	// A culprit is shown as worse if the time lost to it is at least worseFactor times that in the baseline.
	worseFactor = 2
)

// A culpritKey identifies a culprit (the task, interrupt or throttle behind a spike) across runs. Spikes without a named culprit
// are keyed by their cause.
type culpritKey struct {
	Name  string
	Cause jitter.Cause // empty if Name is set, as one task can cause spikes in several ways
}

// String returns the name, or the cause in brackets.
func (s culpritKey) String() string { return cmp.Or(s.Name, "("+string(s.Cause)+")") }

func culpritKeyOf(cause jitter.Cause, name string) culpritKey {
	switch {
	case name == "":
		return culpritKey{Cause: cause}
	case strings.HasPrefix(name, "kworker/"): // the kernel starts and numbers these as it needs them
		return culpritKey{Name: "kworker"}
	}
	return culpritKey{Name: name}
}

// A spikeStats sums up one culprit's spikes in one run. For a group of repeated runs it holds the medians.
type spikeStats struct {
	Spikes float64 `json:"spikes"`
	Worst  float64 `json:"worst_ns"`
	Lost   float64 `json:"lost_ns"`
	span   float64 // the time from the culprit's first spike to its last, as a fraction of the run
}

// A culpritSet holds the culprits of a run or a group.
type culpritSet struct {
	stats     map[culpritKey]spikeStats
	threshold float64       // every spike longer than this many nanoseconds is counted in stats
	length    float64       // the run's duration, in nanoseconds
	members   []*culpritSet // the set of each run in a group; nil for a single run
}

// culpritSetOf returns the culprits of r. It returns nil if r was made without tracing, as r then names no task.
func culpritSetOf(r *jitter.Result) *culpritSet {
	trace := r.Setup.Trace
	if r.Ranking == nil || trace == "" || trace == jitter.TraceOff || !r.Duration.Positive() {
		return nil
	}
	ranking := cmp.Or(r.Ranking.Wider, r.Ranking)
	set := &culpritSet{stats: map[culpritKey]spikeStats{}, threshold: float64(ranking.Threshold), length: float64(r.Duration)}
	for _, c := range ranking.Culprits {
		key := culpritKeyOf(c.Cause, c.Name)
		t := set.stats[key]
		t.add(float64(c.Spikes), c.Worst, c.Lost)
		if c.Span == 0 && c.Spikes > 1 { // the result does not record the span
			c.Span = r.Duration
		}
		t.span = max(t.span, float64(c.Span)/set.length)
		set.stats[key] = t
	}
	set.addWorstSpikes(r)
	return set
}

func (t *spikeStats) add(spikes float64, worst, lost jitter.Nanos) {
	t.Spikes += spikes
	t.Worst = max(t.Worst, float64(worst))
	t.Lost += float64(lost)
}

// addWorstSpikes adds the worst spikes of each thread of r to set. On a quiet machine, or under a generous limit, some of those
// spikes are shorter than the ranking's threshold, so the ranking lacks them.
func (set *culpritSet) addWorstSpikes(r *jitter.Result) {
	fromWorst := map[culpritKey]spikeStats{}
	times := map[culpritKey][]jitter.Nanos{}
	var threshold float64
	for _, thread := range r.Threads {
		smallest := float64(thread.Lateness().Max)
		for _, s := range thread.Spikes {
			smallest = min(smallest, float64(s.Latency))
			name, _, _ := strings.Cut(s.Culprit, " (pid ") // a ranking's names have no pid
			key := culpritKeyOf(s.Cause, name)
			t := fromWorst[key]
			t.add(1, s.Latency, s.Latency)
			fromWorst[key] = t
			times[key] = append(times[key], s.At)
		}
		threshold = max(threshold, smallest)
	}
	set.threshold = min(set.threshold, threshold)
	for key, t := range fromWorst {
		t.span = float64(slices.Max(times[key])-slices.Min(times[key])) / set.length
		if t.Spikes > set.stats[key].Spikes {
			set.stats[key] = t
		}
	}
}

// groupCulpritSet returns each culprit's medians over the runs. It returns nil if some run has no culpritSet.
func groupCulpritSet(runs []*Run) *culpritSet {
	all := map[culpritKey]spikeStats{}
	var members []*culpritSet
	for _, r := range runs {
		if r.culprits == nil {
			return nil
		}
		maps.Copy(all, r.culprits.stats)
		members = append(members, r.culprits)
	}
	medianOf := func(value func(*culpritSet) float64) float64 {
		var values []float64
		for _, r := range runs {
			values = append(values, value(r.culprits))
		}
		return median(values)
	}
	for key := range all {
		all[key] = spikeStats{
			Spikes: medianOf(func(set *culpritSet) float64 { return set.stats[key].Spikes }),
			Worst:  medianOf(func(set *culpritSet) float64 { return set.stats[key].Worst }),
			Lost:   medianOf(func(set *culpritSet) float64 { return set.stats[key].Lost }),
			span:   medianOf(func(set *culpritSet) float64 { return set.stats[key].span }),
		}
	}
	return &culpritSet{
		stats:     all,
		threshold: medianOf(func(set *culpritSet) float64 { return set.threshold }),
		length:    medianOf(func(set *culpritSet) float64 { return set.length }),
		members:   members,
	}
}

// lostInEachRun returns, for each run of the group, the fraction of its time that was lost to the culprit key.
func (set *culpritSet) lostInEachRun(key culpritKey) (shares []float64) {
	for _, run := range set.members {
		shares = append(shares, run.stats[key].Lost/run.length)
	}
	return shares
}

func (s spikeStats) keepsRecurring() bool {
	return s.Spikes >= minRecurringSpikes && s.span >= minRecurringSpan
}

// A culpritChange is a culprit that is new, gone or worse.
type culpritChange struct {
	Key           culpritKey
	Before, After spikeStats
	Change        changeKind
	Regression    bool // the culprit has a name, keeps recurring, and is new or has grown by newFactor
	Significant   bool // the U test confirms that more time is lost to the culprit; set only between groups
}

// The changes of a culprit, beside changeWorse.
const (
	changeNew  changeKind = "new"
	changeGone changeKind = "gone"
)

// culpritChanges returns the culprits that are new, gone or worse in after, or nil if either set is nil. The regressions come
// first, and then the largest changes in time lost.
func culpritChanges(before, after *culpritSet) (list []culpritChange) {
	if before == nil || after == nil {
		return nil
	}
	all := maps.Clone(before.stats)
	maps.Copy(all, after.stats)
	for key := range all {
		c := culpritChange{Key: key, Before: before.stats[key], After: after.stats[key]}
		costRatio := after.costRatio(key, before)
		switch {
		case costRatio > 0 && c.Before.Spikes == 0:
			c.Change = changeNew
		case costRatio >= worseFactor:
			c.Change = changeWorse
		case before.costRatio(key, after) > 0 && c.After.Spikes == 0:
			c.Change = changeGone
		default:
			continue
		}
		c.Significant = before.members != nil && after.members != nil &&
			significantlyAbove(before.lostInEachRun(key), after.lostInEachRun(key))
		comesAndGoes := slices.ContainsFunc(before.members, func(run *culpritSet) bool { return run.stats[key].keepsRecurring() })
		c.Regression = key.Name != "" && costRatio >= newFactor && c.After.keepsRecurring() && (c.Significant || !comesAndGoes)
		list = append(list, c)
	}
	slices.SortFunc(list, func(a, b culpritChange) int {
		return cmp.Or(cmp.Compare(b.weight(), a.weight()), cmp.Compare(a.Key.String(), b.Key.String()))
	})
	return list
}

func (c culpritChange) weight() float64 {
	if c.Regression {
		return math.Inf(1)
	}
	return math.Abs(c.After.Lost - c.Before.Lost)
}

// costRatio returns the fraction of time lost to the culprit key in set, divided by the same fraction in other. It adds one spike
// of length other.threshold to other's loss, since other could have missed such a spike. It returns 0 if the culprit's mean spike
// in set is too short for other to have recorded.
func (set *culpritSet) costRatio(key culpritKey, other *culpritSet) float64 {
	t := set.stats[key]
	if t.Spikes == 0 || t.Lost/t.Spikes <= other.threshold {
		return 0
	}
	return (t.Lost / set.length) / (max(other.stats[key].Lost+other.threshold, 1) / other.length)
}
