package cause

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/takt/takt/internal/result"
)

// Saved returns the spikes to put in a result, explained and in order of time: the worst, and each other kept spike whose latency is
// at least twice median, the thread's median latency.
func (l *Log) Saved(median result.Nanos) []result.Spike {
	spikes := []result.Spike{}
	for i, kept := range l.Worst() {
		if i > 0 && result.Nanos(kept.Length/2) < median {
			break
		}
		spikes = append(spikes, kept.Saved())
	}
	slices.SortFunc(spikes, func(a, b result.Spike) int { return cmp.Compare(a.At, b.At) })
	return spikes
}

// Saved explains s, and returns it in the form that a result stores.
func (s *Spike) Saved() result.Spike {
	why := Explain(s)
	saved := result.Spike{At: result.Nanos(s.At), Latency: result.Nanos(s.Length), Cause: why.Cause, Culprit: why.Name, Evidence: Findings(s)}
	if why.PID != 0 {
		saved.Culprit = fmt.Sprintf("%s (pid %d)", why.Name, why.PID)
	}
	if why.chain != nil {
		saved.Summary = why.summary(s)
		saved.Chain = why.chain.saved(s.Due)
	}
	if s.Wall != 0 {
		saved.Time = time.Unix(0, s.Wall).UTC()
	}
	for _, p := range s.Parts {
		part := result.Part{Kind: p.Kind, Name: p.Name, PID: int(p.PID), Length: result.Nanos(p.Length), Function: p.Function}
		saved.Parts = append(saved.Parts, part)
	}
	if s.Scene != nil {
		saved.Tracks = s.Scene.Clone()
	}
	return saved
}
