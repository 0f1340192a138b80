package analysis

import (
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/result"
)

// rankings sum up the spikes of one or more threads.
type rankings struct {
	over  cause.Ranking // the threshold
	wider cause.Ranking // of the spikes over DefaultThreshold, if the threshold is higher
}

func (t *ThreadAnalysis) rank(s *cause.Spike) {
	ranked := s.Late > t.analysis.threshold
	rankedWider := t.analysis.hasHighLimit() && s.Late > DefaultThreshold
	if !ranked && !rankedWider {
		return
	}
	why := cause.Explain(s)
	if ranked {
		t.rankings.over.Add(s, why)
	}
	if rankedWider {
		t.rankings.wider.Add(s, why)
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
