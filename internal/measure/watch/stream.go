package watch

import "github.com/takt/takt/internal/measure/sample"

// streamLength holds over a second of 100,000 cycles a second, in 5 MB.
const streamLength = 1 << 17

// A Cycle is one timed wait of some thread.
type Cycle struct {
	TID, CPU    int
	Start, Late int64
	Missed      int64 // the deadlines that its thread is found to have missed since its last cycle
}

// A stream keeps the cycles of all threads for a reader outside the run.
type stream struct {
	cycles []Cycle
	lost   sample.Dropped
}

// KeepCycles makes the watcher keep every cycle for TakeCycles.
func (w *Watcher) KeepCycles() { w.stream = new(stream) }

func (s *stream) add(c Cycle) {
	switch {
	case s == nil:
	case len(s.cycles) < streamLength:
		s.cycles = append(s.cycles, c)
	default:
		s.lost.Cycles++
		s.lost.Latency.Add(c.Missed+1, c.Late, c.Late)
	}
}

// TakeCycles returns those since the last call, oldest first, and all for which there has been no room.
func (w *Watcher) TakeCycles() (cycles []Cycle, lost sample.Dropped) {
	if w.stream == nil {
		return nil, lost
	}
	cycles, w.stream.cycles = w.stream.cycles, nil
	return cycles, w.stream.lost
}
