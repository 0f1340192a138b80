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
	// A culprit keeps recurring if it has leastSpikes, and they span leastSpan of the run.
	leastSpikes = 8
	leastSpan   = 0.25
	// newFactor is how many times its cost in the baseline a culprit must have, to be as good as new.
	newFactor = 10
	// worseFactor is the same for a culprit that is shown as worse.
	worseFactor = 2
)

// A suspect is a task, an interrupt or a limit. Spikes that have no culprit go by their cause.
type suspect struct {
	Name  string
	Cause jitter.Cause // empty if it has a name, as one task can cause spikes in several ways
}

// String returns the name, or the cause in brackets.
func (s suspect) String() string { return cmp.Or(s.Name, "("+string(s.Cause)+")") }

func suspectOf(cause jitter.Cause, name string) suspect {
	switch {
	case name == "":
		return suspect{Cause: cause}
	case strings.HasPrefix(name, "kworker/"): // the kernel starts and numbers these as it needs them
		return suspect{Name: "kworker"}
	}
	return suspect{Name: name}
}

// A tally sums up a suspect's spikes in one run. That of a group holds the medians of its runs.
type tally struct {
	Spikes float64 `json:"spikes"`
	Worst  float64 `json:"worst_ns"`
	Lost   float64 `json:"lost_ns"`
	span   float64 // the share of the run from its first spike to its last
}

// A lineup holds the culprits of a run or a group.
type lineup struct {
	tallies   map[suspect]tally
	threshold float64 // every spike over this is in the tallies
	length    float64 // of the run, in nanoseconds
}

// lineupOf returns nil if r was made without the kernel's record, as it then names no task.
func lineupOf(r *jitter.Result) *lineup {
	trace := r.Setup.Trace
	if r.Ranking == nil || trace == "" || trace == jitter.TraceOff || !r.Duration.Positive() {
		return nil
	}
	ranking := cmp.Or(r.Ranking.Wider, r.Ranking)
	l := &lineup{tallies: map[suspect]tally{}, threshold: float64(ranking.Threshold), length: float64(r.Duration)}
	for _, c := range ranking.Culprits {
		who := suspectOf(c.Cause, c.Name)
		t := l.tallies[who]
		t.add(float64(c.Spikes), c.Worst, c.Lost)
		if c.Span == 0 && c.Spikes > 1 { // it was not recorded
			c.Span = r.Duration
		}
		t.span = max(t.span, float64(c.Span)/l.length)
		l.tallies[who] = t
	}
	l.addKept(r)
	return l
}

func (t *tally) add(spikes float64, worst, lost jitter.Nanos) {
	t.Spikes += spikes
	t.Worst = max(t.Worst, float64(worst))
	t.Lost += float64(lost)
}

// addKept takes in the worst spikes of each thread. On a quiet machine, or under a generous limit, they reach below the ranking.
func (l *lineup) addKept(r *jitter.Result) {
	kept := map[suspect]tally{}
	times := map[suspect][]jitter.Nanos{}
	var threshold float64
	for _, thread := range r.Threads {
		least := float64(thread.Lateness().Max)
		for _, s := range thread.Spikes {
			least = min(least, float64(s.Latency))
			name, _, _ := strings.Cut(s.Culprit, " (pid ") // a ranking's names have no pid
			who := suspectOf(s.Cause, name)
			t := kept[who]
			t.add(1, s.Latency, s.Latency)
			kept[who] = t
			times[who] = append(times[who], s.At)
		}
		threshold = max(threshold, least)
	}
	l.threshold = min(l.threshold, threshold)
	for who, t := range kept {
		t.span = float64(slices.Max(times[who])-slices.Min(times[who])) / l.length
		if t.Spikes > l.tallies[who].Spikes {
			l.tallies[who] = t
		}
	}
}

// groupLineup returns nil if some run has no lineup.
func groupLineup(runs []*Run) *lineup {
	everyone := map[suspect]tally{}
	for _, r := range runs {
		if r.culprits == nil {
			return nil
		}
		maps.Copy(everyone, r.culprits.tallies)
	}
	middle := func(value func(*lineup) float64) float64 {
		var values []float64
		for _, r := range runs {
			values = append(values, value(r.culprits))
		}
		return median(values)
	}
	for who := range everyone {
		everyone[who] = tally{
			Spikes: middle(func(l *lineup) float64 { return l.tallies[who].Spikes }),
			Worst:  middle(func(l *lineup) float64 { return l.tallies[who].Worst }),
			Lost:   middle(func(l *lineup) float64 { return l.tallies[who].Lost }),
			span:   middle(func(l *lineup) float64 { return l.tallies[who].span }),
		}
	}
	return &lineup{
		tallies:   everyone,
		threshold: middle(func(l *lineup) float64 { return l.threshold }),
		length:    middle(func(l *lineup) float64 { return l.length }),
	}
}

// A culpritChange is a culprit that is new, gone or worse.
type culpritChange struct {
	Who           suspect
	Before, After tally
	Change        changeKind
	Regression    bool // it has a name, keeps recurring, and is new or as good as new
}

// The changes of a culprit, beside changeWorse.
const (
	changeNew  changeKind = "new"
	changeGone changeKind = "gone"
)

// culpritChanges lists the regressions first, and then the largest changes in time lost.
func culpritChanges(before, after *lineup) (list []culpritChange) {
	if before == nil || after == nil {
		return nil
	}
	everyone := maps.Clone(before.tallies)
	maps.Copy(everyone, after.tallies)
	for who := range everyone {
		c := culpritChange{Who: who, Before: before.tallies[who], After: after.tallies[who]}
		rise := after.rise(who, before)
		switch {
		case rise > 0 && c.Before.Spikes == 0:
			c.Change = changeNew
		case rise >= worseFactor:
			c.Change = changeWorse
		case before.rise(who, after) > 0 && c.After.Spikes == 0:
			c.Change = changeGone
		default:
			continue
		}
		c.Regression = who.Name != "" && rise >= newFactor && c.After.Spikes >= leastSpikes && c.After.span >= leastSpan
		list = append(list, c)
	}
	slices.SortFunc(list, func(a, b culpritChange) int {
		return cmp.Or(cmp.Compare(b.weight(), a.weight()), cmp.Compare(a.Who.String(), b.Who.String()))
	})
	return list
}

func (c culpritChange) weight() float64 {
	if c.Regression {
		return math.Inf(1)
	}
	return math.Abs(c.After.Lost - c.Before.Lost)
}

// rise returns how many times as costly a suspect is in l as in other, where it may have had one more spike just too short to be seen.
// It is 0 if other could not have seen its usual spike.
func (l *lineup) rise(who suspect, other *lineup) float64 {
	t := l.tallies[who]
	if t.Spikes == 0 || t.Lost/t.Spikes <= other.threshold {
		return 0
	}
	return (t.Lost / l.length) / (max(other.tallies[who].Lost+other.threshold, 1) / other.length)
}
