package analysis

import (
	"slices"

	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/result"
)

// rankings sum up the spikes of one or more threads by culprit.
type rankings struct {
	overThreshold cause.Ranking // the spikes over Analysis.threshold
	overDefault   cause.Ranking // the spikes over DefaultThreshold; empty unless Analysis.threshold is higher than that
}

func (t *ThreadAnalysis) rank(s *cause.Spike) { t.analysis.addTo(t.rankings, s) }

// rankLong queues the long cycle s, and ranks each queued cycle whose function can no longer change.
func (t *ThreadAnalysis) rankLong(s *cause.Spike) {
	t.unranked = slices.DeleteFunc(append(t.unranked, *s), func(s cause.Spike) bool {
		if t.analysis.programs.isUndecided(&s) {
			return false
		}
		t.rank(&s)
		return true
	})
}

// addTo adds s to each ranking in r whose threshold s exceeds.
func (a *Analysis) addTo(r *rankings, s *cause.Spike) {
	ranked := s.Length > a.threshold
	rankedWider := a.hasHighLimit() && s.Length > DefaultThreshold
	if !ranked && !rankedWider {
		return
	}
	why := cause.Explain(s)
	if ranked {
		r.overThreshold.Add(s, why)
	}
	if rankedWider {
		r.overDefault.Add(s, why)
	}
}

// hasHighLimit reports whether the user's limit is above DefaultThreshold, so that it allows spikes that would be ranked by default.
func (a *Analysis) hasHighLimit() bool { return a.threshold > DefaultThreshold }

// Ranking returns the culprits of the sampling threads' spikes so far. period is the time between deadlines.
func (a *Analysis) Ranking(period int64) *result.Ranking {
	return a.buildRanking(&a.rankings, a.threads, period)
}

// RankingOf is like Ranking, for the given threads of a watched program.
func (a *Analysis) RankingOf(threads []*ThreadAnalysis, period int64) *result.Ranking {
	var all rankings
	for _, t := range threads {
		all.overThreshold.Merge(&t.rankings.overThreshold)
		all.overDefault.Merge(&t.rankings.overDefault)
		for i := range t.unranked {
			a.addTo(&all, &t.unranked[i])
		}
	}
	return a.buildRanking(&all, threads, period)
}

// buildRanking converts all, the rankings of threads, to a result. If the user gave no limit and no spike exceeded DefaultThreshold,
// it falls back to rankKept.
func (a *Analysis) buildRanking(all *rankings, threads []*ThreadAnalysis, period int64) *result.Ranking {
	r := &result.Ranking{Threshold: result.Nanos(a.threshold), Culprits: all.overThreshold.Culprits(period)}
	if len(r.Culprits) == 0 && a.options.Limit == nil {
		return rankKept(threads, period)
	}
	if a.hasHighLimit() {
		r.Wider = &result.Ranking{Threshold: result.Nanos(DefaultThreshold), Culprits: all.overDefault.Culprits(period)}
	}
	return r
}

// rankKept returns a ranking of the worst spikes that threads have kept. Its threshold is the lowest latency above which every thread
// has kept all its cycles.
func rankKept(threads []*ThreadAnalysis, period int64) *result.Ranking {
	var threshold int64
	for _, t := range threads {
		threshold = max(threshold, t.worst.Threshold())
	}
	var kept cause.Ranking
	for _, t := range threads {
		for _, s := range t.worst.Worst() {
			if s.Length > threshold {
				kept.Add(&s, cause.Explain(&s))
			}
		}
	}
	return &result.Ranking{Threshold: result.Nanos(threshold), Culprits: kept.Culprits(period)}
}
