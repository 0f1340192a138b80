package analysis

import "github.com/takt/takt/internal/measure/cause"

// maxLatest is how many of a thread's latest spikes a live view can show.
const maxLatest = 3

// latestSpikes holds a thread's latest spikes for the live view, even if they are not among its worst.
type latestSpikes struct {
	ring  [maxLatest]cause.Spike
	parts [maxLatest][]cause.Part // the reused storage for the Parts of each spike in ring
	seen  int64                   // the number of spikes added so far
}

// add keeps s in place of the oldest spike, and copies its parts into the memory of the spike that it replaces.
func (l *latestSpikes) add(s *cause.Spike) {
	i := l.seen % maxLatest
	l.ring[i] = *s
	if s.Parts != nil {
		l.parts[i] = append(l.parts[i][:0], s.Parts...)
		l.ring[i].Parts = l.parts[i]
	}
	l.seen++
}

// spikes returns the spikes that are held, in order of time.
func (l *latestSpikes) spikes() (all []cause.Spike) {
	for i := max(l.seen-maxLatest, 0); i < l.seen; i++ {
		all = append(all, l.ring[i%maxLatest])
	}
	return all
}
