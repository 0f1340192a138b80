package jitter

import (
	"cmp"
	"slices"

	"github.com/takt/takt/internal/engine"
)

// keptSpikes is how many of its worst cycles a thread keeps.
const keptSpikes = 32

// A spike is one of the worst cycles, with what is known of it.
type spike struct {
	at, late int64
	rested   bool
	engine.Evidence
	scene *scene // nil until the detective has been
}

// spikes holds the worst cycles so far, the worst first.
type spikes struct {
	worst [keptSpikes]spike
	n     int
}

// admits reports whether a cycle this late would be kept.
func (s *spikes) admits(late int64) bool {
	return late > 0 && (s.n < keptSpikes || late > s.worst[keptSpikes-1].late)
}

func (s *spikes) add(worse spike) {
	s.n = min(s.n+1, keptSpikes)
	i := s.n - 1
	for ; i > 0 && s.worst[i-1].late < worse.late; i-- {
		s.worst[i] = s.worst[i-1]
	}
	s.worst[i] = worse
}

// result returns the kept cycles that stand out: the worst, and those over twice the median.
func (s *spikes) result(median Nanos) []Spike {
	out := []Spike{}
	for _, kept := range s.worst[:s.n] {
		if Nanos(kept.late/2) >= median || len(out) == 0 {
			out = append(out, kept.explain())
		}
	}
	slices.SortFunc(out, func(a, b Spike) int { return cmp.Compare(a.At, b.At) })
	return out
}
