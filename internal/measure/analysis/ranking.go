package analysis

import (
	"slices"

	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/result"
)

// rankings sum up the spikes of one or more threads.
type rankings struct {
	over  cause.Ranking // the threshold
	wider cause.Ranking // of the spikes over DefaultThreshold, if the threshold is higher
}

func (t *ThreadAnalysis) rank(s *cause.Spike) { t.analysis.addTo(t.rankings, s) }

// rankLong ranks the long cycle s, and those before it, once it is decided in which function each ran.
func (t *ThreadAnalysis) rankLong(s *cause.Spike) {
	t.unranked = slices.DeleteFunc(append(t.unranked, *s), func(s cause.Spike) bool {
		if t.analysis.programs.isUndecided(&s) {
			return false
		}
		t.rank(&s)
		return true
	})
}

func (a *Analysis) addTo(r *rankings, s *cause.Spike) {
	ranked := s.Late > a.threshold
	rankedWider := a.hasHighLimit() && s.Late > DefaultThreshold
	if !ranked && !rankedWider {
		return
	}
	why := cause.Explain(s)
	if ranked {
		r.over.Add(s, why)
	}
	if rankedWider {
		r.wider.Add(s, why)
	}
}

// hasHighLimit reports whether the user's limit lets through spikes that would be ranked without it.
func (a *Analysis) hasHighLimit() bool { return a.threshold > DefaultThreshold }

// Ranking returns the culprits of the sampling threads so far, for deadlines that are period apart.
func (a *Analysis) Ranking(period int64) *result.Ranking {
	return a.rank(&a.rankings, a.threads, period)
}

// RankingOf is Ranking for some of a watched program's threads.
func (a *Analysis) RankingOf(threads []*ThreadAnalysis, period int64) *result.Ranking {
	var all rankings
	for _, t := range threads {
		all.over.Merge(&t.rankings.over)
		all.wider.Merge(&t.rankings.wider)
		for i := range t.unranked {
			a.addTo(&all, &t.unranked[i])
		}
	}
	return a.rank(&all, threads, period)
}

// rank ranks the spikes that the threads have kept, if the user gave no limit and none reached the default.
func (a *Analysis) rank(all *rankings, threads []*ThreadAnalysis, period int64) *result.Ranking {
	r := &result.Ranking{Threshold: result.Nanos(a.threshold), Culprits: all.over.Culprits(period)}
	if len(r.Culprits) == 0 && a.options.Limit == nil {
		return rankKept(threads, period)
	}
	if a.hasHighLimit() {
		r.Wider = &result.Ranking{Threshold: result.Nanos(DefaultThreshold), Culprits: all.wider.Culprits(period)}
	}
	return r
}

// rankKept ranks by the lowest threshold above which every thread has kept all its cycles.
func rankKept(threads []*ThreadAnalysis, period int64) *result.Ranking {
	var threshold int64
	for _, t := range threads {
		threshold = max(threshold, t.worst.Threshold())
	}
	var kept cause.Ranking
	for _, t := range threads {
		for _, s := range t.worst.Worst() {
			if s.Late > threshold {
				kept.Add(&s, cause.Explain(&s))
			}
		}
	}
	return &result.Ranking{Threshold: result.Nanos(threshold), Culprits: kept.Culprits(period)}
}
