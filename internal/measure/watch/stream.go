package watch

import "github.com/takt/takt/internal/measure/sample"

// streamLength bounds the cycles in a stream. It is enough for over a second at 100,000 cycles a second, and takes 5 MB.
const streamLength = 1 << 17

// A Cycle describes one cycle of a watched thread.
type Cycle struct {
	TID, CPU int
	Start    int64 // when the cycle began, in ns on the monotonic clock
	Late     int64 // the cycle's latency, in ns
	Missed   int64 // the number of deadlines that the thread was found to have missed since its previous cycle
}

// A stream buffers the cycles of all threads until TakeCycles collects them. A nil stream discards them.
type stream struct {
	cycles []Cycle
	lost   sample.Dropped // the cycles that found the buffer full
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

// TakeCycles returns the cycles since the previous call, oldest first. lost sums up all the cycles of the watch that did not fit in
// the buffer.
func (w *Watcher) TakeCycles() (cycles []Cycle, lost sample.Dropped) {
	if w.stream == nil {
		return nil, lost
	}
	cycles, w.stream.cycles = w.stream.cycles, nil
	return cycles, w.stream.lost
}
