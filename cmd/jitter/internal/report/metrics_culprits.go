package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/jitter"
)

const (
	// A culprit gets a label when it is among the first labelledRanks of the ranking, until mostLabelled have one.
	// It never loses it. So passing tasks that cost little leave room for one that matters later.
	labelledRanks = 10
	mostLabelled  = 64

	// usualThreshold is the latency above which a run ranks every spike, whatever its limits.
	usualThreshold = jitter.Nanos(analysis.DefaultThreshold)
)

type culpritKey struct {
	cause jitter.Cause
	name  string // empty for all the spikes of the cause that have no label of their own
}

// A cost is a number of spikes, and the sum of their latencies.
type cost struct {
	spikes jitter.Count
	lost   jitter.Nanos
}

func (c cost) plus(other cost) cost  { return cost{c.spikes + other.spikes, c.lost + other.lost} }
func (c cost) minus(other cost) cost { return cost{c.spikes - other.spikes, c.lost - other.lost} }

// since returns what a culprit has gained. If it has fallen, the ranking dropped it and began it anew.
func (c cost) since(before cost) cost {
	if c.spikes < before.spikes || c.lost < before.lost {
		return c
	}
	return c.minus(before)
}

// culpritCounters make counters, which never fall, of a ranking, whose culprits can.
type culpritCounters struct {
	ranked   map[culpritKey]cost // as the ranking had them
	labelled map[culpritKey]cost // what each has gained since it got its label
	rest     map[culpritKey]cost // what that leaves of each cause
}

// next returns the counters for a later ranking of the same run.
func (c culpritCounters) next(culprits []jitter.Culprit) culpritCounters {
	next := culpritCounters{ranked: map[culpritKey]cost{}, labelled: map[culpritKey]cost{}, rest: map[culpritKey]cost{}}
	maps.Copy(next.labelled, c.labelled)
	for rank, culprit := range culprits {
		key, now := culpritKey{culprit.Cause, culprit.Name}, cost{culprit.Spikes, culprit.Lost}
		next.ranked[key] = now
		bare := culpritKey{cause: key.cause}
		next.rest[bare] = next.rest[bare].plus(now)

		label := culpritKey{key.cause, term.Plain(key.name)} // which several names may share
		counted, hasLabel := next.labelled[label]
		earnsLabel := key.name != "" && rank < labelledRanks && len(next.labelled) < mostLabelled
		if hasLabel || earnsLabel {
			next.labelled[label] = counted.plus(now.since(c.ranked[key]))
		}
	}
	for label, counted := range next.labelled {
		bare := culpritKey{cause: label.cause}
		next.rest[bare] = next.rest[bare].minus(counted)
	}
	return next
}

// steadyRanking returns the culprits of the spikes over a threshold that stays the same throughout the run.
func steadyRanking(r *jitter.Result) jitter.Ranking {
	steady := jitter.Ranking{Threshold: usualThreshold}
	tightest := result.TightestMax(result.LimitsOf(r))
	if tightest != nil {
		steady.Threshold = min(steady.Threshold, jitter.Nanos(*tightest))
	}
	if r.Ranking == nil {
		return steady
	}
	// Until a spike has passed the threshold, a run may rank lesser ones instead.
	ranking := cmp.Or(r.Ranking.Wider, r.Ranking)
	if ranking.Threshold == steady.Threshold {
		steady.Culprits = ranking.Culprits
	}
	return steady
}

func isMaximum(l jitter.Limit) bool { return l.Percentile() == 100 }

func (m *metricsFile) addCulprits(threshold jitter.Nanos, c culpritCounters) {
	m.family("spike_threshold_seconds", "gauge", "The latency above which a cycle counts as a spike")
	m.add("", seconds(threshold))

	all := maps.Clone(c.labelled)
	maps.Copy(all, c.rest)
	byLabels := func(a, b culpritKey) int { return cmp.Or(cmp.Compare(a.cause, b.cause), cmp.Compare(a.name, b.name)) }
	counter := func(name, help string, of func(cost) any) {
		m.family(name, "counter", help)
		for _, key := range slices.SortedFunc(maps.Keys(all), byLabels) {
			m.add("", of(all[key]), metricLabel("cause", string(key.cause)), metricLabel("culprit", key.name))
		}
	}
	counter("spikes_total", "Spikes on all threads", func(c cost) any { return int64(c.spikes) })
	counter("lost_seconds_total", "The sum of those spikes' latencies", func(c cost) any { return seconds(c.lost) })
}
