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
	// A culprit gets its own Prometheus label when it is among the first labelledRanks of the ranking, until maxLabelled culprits
	// have a label. A culprit never loses its label. Labelling only the top ranks leaves room for a costly culprit that appears
	// later.
	labelledRanks = 10
	maxLabelled   = 64

	// defaultThreshold is the latency above which a run ranks every spike, whatever its limits.
	defaultThreshold = jitter.Nanos(analysis.DefaultThreshold)
)

// A culpritKey identifies a culprit, and so the labels of its series.
type culpritKey struct {
	cause jitter.Cause
	name  string // the culprit's name; "" stands for all culprits of the cause that have no label of their own
}

// A cost is a number of spikes, and the sum of their latencies.
type cost struct {
	spikes jitter.Count
	lost   jitter.Nanos
}

func (c cost) plus(other cost) cost  { return cost{c.spikes + other.spikes, c.lost + other.lost} }
func (c cost) minus(other cost) cost { return cost{c.spikes - other.spikes, c.lost - other.lost} }

// since returns the increase from before to c. If c is lower, the ranking has dropped the culprit and restarted its count, so all
// of c is new.
func (c cost) since(before cost) cost {
	if c.spikes < before.spikes || c.lost < before.lost {
		return c
	}
	return c.minus(before)
}

// culpritCounters turns a ranking into Prometheus counters. A culprit's figures can fall between rankings, but a counter must not.
type culpritCounters struct {
	ranked     map[culpritKey]cost // each culprit's cost in the latest ranking
	labelled   map[culpritKey]cost // the counter of each labelled culprit: its cost since it got its label
	unlabelled map[culpritKey]cost // the counter of each cause: its total cost, minus the counters of its labelled culprits
}

// next returns the counters updated for culprits, a later ranking of the same run. It does not change c.
func (c culpritCounters) next(culprits []jitter.Culprit) culpritCounters {
	next := culpritCounters{ranked: map[culpritKey]cost{}, labelled: map[culpritKey]cost{}, unlabelled: map[culpritKey]cost{}}
	maps.Copy(next.labelled, c.labelled)
	for rank, culprit := range culprits {
		key, now := culpritKey{culprit.Cause, culprit.Name}, cost{culprit.Spikes, culprit.Lost}
		next.ranked[key] = now
		causeKey := culpritKey{cause: key.cause}
		next.unlabelled[causeKey] = next.unlabelled[causeKey].plus(now)

		label := culpritKey{key.cause, term.Plain(key.name)} // several names may escape to the same label
		counted, hasLabel := next.labelled[label]
		getsLabel := key.name != "" && rank < labelledRanks && len(next.labelled) < maxLabelled
		if hasLabel || getsLabel {
			next.labelled[label] = counted.plus(now.since(c.ranked[key]))
		}
	}
	for label, counted := range next.labelled {
		causeKey := culpritKey{cause: label.cause}
		next.unlabelled[causeKey] = next.unlabelled[causeKey].minus(counted)
	}
	return next
}

// fixedThresholdRanking returns a ranking whose threshold stays the same throughout the run, as counters need. It has no culprits
// while r has no ranking at that threshold.
func fixedThresholdRanking(r *jitter.Result) jitter.Ranking {
	fixed := jitter.Ranking{Threshold: defaultThreshold}
	tightest := result.TightestMax(result.LimitsOf(r), r.Sampling.Watched, defaultThreshold.Duration())
	if tightest != nil {
		fixed.Threshold = min(fixed.Threshold, jitter.Nanos(*tightest))
	}
	if r.Ranking == nil {
		return fixed
	}
	// Until a spike has passed the threshold, a run may rank smaller spikes instead.
	ranking := cmp.Or(r.Ranking.Wider, r.Ranking)
	if ranking.Threshold == fixed.Threshold {
		fixed.Culprits = ranking.Culprits
	}
	return fixed
}

func isMaximum(l jitter.Limit) bool { return l.Percentile() == 100 }

func (m *metricsFile) addCulprits(threshold jitter.Nanos, c culpritCounters) {
	m.family("spike_threshold_seconds", "gauge", "The latency above which a cycle counts as a spike")
	m.add("", seconds(threshold))

	all := maps.Clone(c.labelled)
	maps.Copy(all, c.unlabelled)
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
