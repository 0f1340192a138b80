// Package cause keeps a thread's worst cycles, and explains each from its evidence.
// It reads nothing from the machine. Times are nanoseconds.
package cause

import (
	"slices"
	"sync"

	"github.com/takt/takt/internal/engine"
)

const (
	// keptSpikes is how many of its worst cycles a thread keeps.
	keptSpikes = 32
	// leastRest tells a forced rest, of about 1 ms, from the other pauses in a cycle's work.
	leastRest = 500_000
)

// A Spike is one of the worst cycles, with what is known of it.
type Spike struct {
	At, Late int64 // its oldest unserved deadline, from the start of the run, and its latency
	Rested   bool  // takt made the thread rest before it
	engine.Evidence
	Activity *Activity // nil until someone has looked
}

// A Log holds a thread's worst cycles. One goroutine adds to it, and any may use the other methods.
type Log struct {
	// These belong to the goroutine that adds.
	threshold    int64           // a cycle must be later than this to be kept
	restedInWork bool            // of the last cycle
	carried      engine.Evidence // what held up the last cycle's work

	mu    sync.Mutex
	worst []Spike // the worst first
}

// NewLog returns an empty Log, which will not allocate.
func NewLog() *Log {
	worst := make([]Spike, keptSpikes)
	clear(worst) // faults its pages in
	return &Log{worst: worst[:0]}
}

// Observe takes each cycle in turn. It fell due at the given time, and leastWork is the shortest work so far.
func (l *Log) Observe(s *engine.Sample, at, leastWork int64) {
	// A rest during the work makes the next cycle late, not this one.
	restedInWork := s.Rested && s.Paused > leastRest
	rested := (s.Rested && !restedInWork) || (l.restedInWork && s.Wake == engine.None)
	l.restedInWork = restedInWork
	l.Add(Spike{At: at, Late: s.Late, Rested: rested, Evidence: l.evidence(s, leastWork)})
}

// evidence returns what bears on the start of a cycle. The thread reads its counters after its
// work, so what slowed that work belongs to the next cycle, if that had no sleep.
func (l *Log) evidence(s *engine.Sample, leastWork int64) engine.Evidence {
	own, previous := s.Evidence, l.carried
	var next engine.Evidence
	if s.Work != engine.None {
		slowdown := s.Work - leastWork
		next.Waited = min(own.Waited, engine.Coarsen(slowdown))
		own.Waited -= next.Waited
		if slowdown > s.Late {
			next.Faults, own.Faults = own.Faults, 0
			next.Major, own.Major = own.Major, 0
			next.Blocked, own.Blocked = own.Blocked, false
		}
	}
	if s.Wake == engine.None {
		own.Waited += previous.Waited
		own.Faults = max(own.Faults, previous.Faults)
		own.Major = max(own.Major, previous.Major)
		own.Blocked = own.Blocked || previous.Blocked
	}
	// A wait longer than this cycle was late came after its start.
	beforeStart := min(own.Waited, engine.Coarsen(s.Late))
	next.Waited += own.Waited - beforeStart
	own.Waited = beforeStart
	l.carried = next
	return own
}

// Add keeps the spike if it is among the worst.
func (l *Log) Add(s Spike) {
	if s.Late <= l.threshold {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.worst = l.worst[:min(len(l.worst)+1, keptSpikes)]
	i := len(l.worst) - 1
	for ; i > 0 && l.worst[i-1].Late < s.Late; i-- {
		l.worst[i] = l.worst[i-1]
	}
	l.worst[i] = s
	if len(l.worst) == keptSpikes {
		l.threshold = l.worst[keptSpikes-1].Late
	}
}

// Worst returns the kept spikes, the worst first.
func (l *Log) Worst() []Spike {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.worst)
}

// SetActivity gives the spike at that time its Activity, if it is still kept.
func (l *Log) SetActivity(at int64, a Activity) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.worst {
		if l.worst[i].At == at {
			l.worst[i].Activity = &a
		}
	}
}

// Clone returns a Log that goes on from l. Only the goroutine that adds may call it.
func (l *Log) Clone() *Log {
	twin := NewLog()
	twin.worst = append(twin.worst, l.Worst()...)
	twin.threshold = l.threshold
	twin.restedInWork = l.restedInWork
	twin.carried = l.carried
	return twin
}
