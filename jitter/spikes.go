package jitter

import (
	"cmp"
	"slices"
)

// keptSpikes is how many of its worst cycles a thread keeps.
const keptSpikes = 32

// spikes holds the worst cycles so far, the worst first.
type spikes struct {
	worst [keptSpikes]Spike
	n     int
}

// admits reports whether a cycle this late would be kept.
func (s *spikes) admits(late Nanos) bool {
	return late > 0 && (s.n < keptSpikes || late > s.worst[keptSpikes-1].Latency)
}

func (s *spikes) add(spike Spike) {
	s.n = min(s.n+1, keptSpikes)
	i := s.n - 1
	for ; i > 0 && s.worst[i-1].Latency < spike.Latency; i-- {
		s.worst[i] = s.worst[i-1]
	}
	s.worst[i] = spike
}

// result returns the kept cycles that stand out: those over twice the median.
func (s *spikes) result(median Nanos) []Spike {
	out := []Spike{}
	for _, spike := range s.worst[:s.n] {
		if spike.Latency/2 >= median || len(out) == 0 {
			out = append(out, spike)
		}
	}
	slices.SortFunc(out, func(a, b Spike) int { return cmp.Compare(a.At, b.At) })
	return out
}
