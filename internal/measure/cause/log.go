// Package cause keeps a thread's worst cycles, and explains each from its evidence.
// It reads nothing from the machine. Times are nanoseconds.
package cause

import (
	"slices"

	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/measure/scene"
	"github.com/takt/takt/internal/measure/trace"
)

const (
	// maxSpikes is how many of its worst cycles a thread keeps.
	maxSpikes = 32
	// minRest tells a forced rest, of about 1 ms, from the other pauses in a cycle's work.
	minRest = 500_000
)

// A Spike is a late cycle, with what is known of it.
type Spike struct {
	At, Late int64 // its oldest unserved deadline, from the start of the run, and its latency
	Due      int64 // that deadline on the monotonic clock
	Wall     int64 // and on the wall clock; 0 if unknown
	Asked    int64 // when the sleep before it was to end; math.MaxInt64 if it had none, or that is unknown
	WorkEnd  int64 // when the previous cycle's work ended; 0 without any

	// These are only known of a watched thread.
	WaitEnd   int64      // the deadline or the event that ended its main wait
	Start     int64      // when its cycle began; the spike can go on into the work
	SlackEnd  int64      // until when the kernel was free to put its timer off
	TimerTask trace.Task // the task in which that timer expired; zero if it did so in the interrupt
	UsualWork int64      // the running time that is no cause of the spike, as its other cycles take that too
	UsualFrom int64      // from then until Due, none of its cycles was long
	Work      *Chain     // of its own running, if it was a long cycle

	sample.Evidence
	Rested     bool // takt made the thread rest before it
	OutOfQuota bool // its cgroup was throttled for half as long as it was late, or more

	Parts       []Part       // nil without the kernel's trace
	Scene       *scene.Scene // nil unless it was among the worst of the run
	Overwritten int64        // how much of its start that trace no longer held
}

// inWork reports whether the thread was at work at the time now: that of the cycle before or, if it is watched, its own.
func (s *Spike) inWork(now int64) bool { return now < s.WorkEnd || (s.Start != 0 && now >= s.Start) }

// A Log holds a thread's worst cycles.
type Log struct {
	worst []Spike // the worst first

	// These are of the last cycle.
	restedInWork bool
	workEnd      int64
	carried      sample.Evidence // what held up its work
}

// NewLog returns an empty Log, which allocates only for parts.
func NewLog() *Log {
	worst := make([]Spike, maxSpikes)
	clear(worst) // faults its pages in
	return &Log{worst: worst[:0]}
}

// Observe takes each cycle in turn, and returns it as a Spike. at is when the cycle fell due, counted
// from the start of the run, and minWork is the shortest work so far.
func (l *Log) Observe(s *sample.Sample, at, minWork int64) Spike {
	spike := Spike{At: at, Late: s.Late, Due: s.Start - s.Late, Asked: never, WorkEnd: l.workEnd, Evidence: l.evidence(s, minWork)}
	if s.Wake != sample.None {
		spike.Asked = s.Start - s.Held.Nanos() - s.Wake
	}
	if s.Work != sample.None {
		l.workEnd = s.End()
	}
	// A rest during the work makes the next cycle late, not this one.
	restedInWork := s.Rested && s.Paused > minRest
	spike.Rested = (s.Rested && !restedInWork) || (l.restedInWork && s.Wake == sample.None)
	l.restedInWork = restedInWork
	return spike
}

// Unserved returns the spike of a deadline that was still waiting when the run ended.
func Unserved(at, due, late int64) Spike { return Spike{At: at, Late: late, Due: due, Asked: due} }

// evidence returns what bears on the start of a cycle. The thread reads its counters after its
// work, so what slowed that work belongs to the next cycle, if that had no sleep.
func (l *Log) evidence(s *sample.Sample, minWork int64) sample.Evidence {
	own, previous := s.Evidence, l.carried
	var next sample.Evidence
	if s.Work != sample.None {
		slowdown := s.Work - minWork
		next.Waited = min(own.Waited, sample.Coarsen(slowdown))
		own.Waited -= next.Waited
		if slowdown > s.Late {
			next.Faults, own.Faults = own.Faults, 0
			next.Major, own.Major = own.Major, 0
			next.Blocked, own.Blocked = own.Blocked, false
		}
	}
	if s.Wake == sample.None {
		own.Waited += previous.Waited
		own.Faults = max(own.Faults, previous.Faults)
		own.Major = max(own.Major, previous.Major)
		own.Blocked = own.Blocked || previous.Blocked
	}
	// A wait longer than this cycle's latency came after its start.
	beforeStart := min(own.Waited, sample.Coarsen(s.Late))
	next.Waited += own.Waited - beforeStart
	own.Waited = beforeStart
	l.carried = next
	return own
}

// Threshold returns the latency above which every cycle so far is kept.
func (l *Log) Threshold() int64 {
	if len(l.worst) < maxSpikes {
		return 0
	}
	return l.worst[maxSpikes-1].Late
}

// Admits reports whether a cycle with the latency late would be kept.
func (l *Log) Admits(late int64) bool { return late > l.Threshold() }

// Add keeps the spike, with a copy of its parts, if it is among the worst.
func (l *Log) Add(s Spike) {
	if !l.Admits(s.Late) {
		return
	}
	s.Parts = slices.Clone(s.Parts)
	l.worst = l.worst[:min(len(l.worst)+1, maxSpikes)]
	i := len(l.worst) - 1
	for ; i > 0 && l.worst[i-1].Late < s.Late; i-- {
		l.worst[i] = l.worst[i-1]
	}
	l.worst[i] = s
}

// Worst returns the kept spikes, the worst first. They are valid until the next Add.
func (l *Log) Worst() []Spike { return l.worst }

// Clone returns a Log that starts with a copy of l's state.
func (l *Log) Clone() *Log {
	clone := *l
	clone.worst = append(NewLog().worst, l.worst...)
	return &clone
}
