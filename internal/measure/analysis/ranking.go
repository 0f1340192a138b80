package analysis

import (
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/result"
)

func (a *Analysis) rank(s *cause.Spike) {
	ranked := s.Late > a.threshold
	rankedWider := a.hasHighLimit() && s.Late > DefaultThreshold
	if !ranked && !rankedWider {
		return
	}
	why := cause.Explain(s)
	if ranked {
		a.ranking.Add(s, why)
	}
	if rankedWider {
		a.wider.Add(s, why)
	}
}

// hasHighLimit reports whether the user's limit lets through spikes that would be ranked without it.
func (a *Analysis) hasHighLimit() bool { return a.threshold > DefaultThreshold }

// Ranking returns the culprits so far, for deadlines that are period apart.
// If the user gave no limit and no spike reached the default, it ranks the spikes that were kept.
func (a *Analysis) Ranking(period int64) *result.Ranking {
	r := &result.Ranking{Threshold: result.Nanos(a.threshold), Culprits: a.ranking.Culprits(period)}
	if len(r.Culprits) == 0 && a.options.Limit == nil {
		return a.rankKept(period)
	}
	if a.hasHighLimit() {
		r.Wider = &result.Ranking{Threshold: result.Nanos(DefaultThreshold), Culprits: a.wider.Culprits(period)}
	}
	return r
}

// rankKept ranks by the lowest threshold above which every thread has kept all its cycles.
func (a *Analysis) rankKept(period int64) *result.Ranking {
	var threshold int64
	for _, t := range a.threads {
		threshold = max(threshold, t.worst.Threshold())
	}
	var kept cause.Ranking
	for _, t := range a.threads {
		for _, s := range t.worst.Worst() {
			if s.Late > threshold {
				kept.Add(&s, cause.Explain(&s))
			}
		}
	}
	return &result.Ranking{Threshold: result.Nanos(threshold), Culprits: kept.Culprits(period)}
}
