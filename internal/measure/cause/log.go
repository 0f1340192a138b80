// Package cause keeps a thread's worst cycles, called spikes, and explains each from the kernel's trace and the thread's counters.
//
// A [Replay] divides a [Spike] into parts, each a [Part] with one cause. [Explain] picks the cause that took the most time, and a
// [Ranking] sums up the spikes by culprit. The thread is either one of takt's own, or a watched thread: one of another program, under
// jitter watch.
//
// The package reads nothing from the machine. Times and durations are in nanoseconds, and times are on the monotonic clock unless a
// comment says otherwise.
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
	// minRest is the pause in a cycle's work, in ns, above which the pause is taken to include a forced rest, which lasts about 1 ms.
	minRest = 500_000
)

// A Spike is a late or long cycle, with what is known about it. It lasts from Due until Due+Length.
type Spike struct {
	At         int64 // the cycle's oldest unserved deadline, in ns from the start of the run
	Length     int64 // the length of the spike, in ns: the cycle's latency, plus its work if that was long
	Due        int64 // the same deadline as At, on the monotonic clock
	Wall       int64 // the same deadline on the wall clock, in Unix ns; 0 if unknown
	WakeTarget int64 // the wake-up time that the sleep before the cycle was armed for; math.MaxInt64 if it is unknown or there was no sleep
	WorkEnd    int64 // when the previous cycle's work ended; 0 if there was no work

	// These are set only for a watched thread. Its main wait is the wait that separates its cycles, and a cycle is long if its work
	// overran the period or broke a limit.
	WaitEnd   int64      // the deadline of the main wait, or the time of the event that ended that wait
	Start     int64      // when the cycle's work began; the spike of a long cycle goes on past Start
	SlackEnd  int64      // the latest expiry that the timer's slack allowed; 0 if no timer ended the wait
	TimerTask trace.Task // the task that ran the timer's callback; zero if the timer interrupt did
	UsualWork int64      // how long the work of a normal cycle takes, in ns; that much running time is no cause of the spike
	UsualFrom int64      // the start of a time, ending at Due, in which no cycle was long
	Work      *Chain     // a single link that describes the thread's own running; set by [Replay.DivideLong], otherwise nil

	sample.Evidence
	Rested     bool // the thread had held its CPU too long, so takt made it sleep before this cycle: a forced rest
	OutOfQuota bool // the thread's cgroup was throttled for at least half of Length

	Parts       []Part       // what the time was spent on; nil without the kernel's trace
	Scene       *scene.Scene // what each CPU did around the spike; nil unless the spike is among the worst of the run
	Overwritten int64        // the ns at the start of the spike for which the trace had been overwritten
}

// inWork reports whether the time now lies in the previous cycle's work or, for a watched thread, in this cycle's work.
func (s *Spike) inWork(now int64) bool { return now < s.WorkEnd || (s.Start != 0 && now >= s.Start) }

// A Log holds a thread's worst cycles.
type Log struct {
	worst []Spike // the worst first

	// These describe the cycle that Observe saw last.
	restedInWork bool            // a forced rest interrupted the cycle's work
	workEnd      int64           // when the latest work ended
	carried      sample.Evidence // the counts that belong to the cycle's work, and so may explain the next cycle
}

// NewLog returns an empty Log. After this, the Log allocates only to copy the parts of a spike.
func NewLog() *Log {
	worst := make([]Spike, maxSpikes)
	clear(worst) // faults its pages in
	return &Log{worst: worst[:0]}
}

// Observe returns the cycle s as a Spike, without keeping it. Call it for every cycle, in order. at is when the cycle fell due,
// counted from the start of the run, and minWork is the duration of the shortest work so far.
func (l *Log) Observe(s *sample.Sample, at, minWork int64) Spike {
	spike := Spike{At: at, Length: s.Late, Due: s.Start - s.Late, WakeTarget: never, WorkEnd: l.workEnd, Evidence: l.evidence(s, minWork)}
	if s.Wake != sample.None {
		spike.WakeTarget = s.Start - s.Held.Nanos() - s.Wake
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

// Unserved returns the spike for a deadline that had not been served when the run ended. at, due and late become its At, Due and
// Length.
func Unserved(at, due, late int64) Spike {
	return Spike{At: at, Length: late, Due: due, WakeTarget: due}
}

// evidence returns the counts that can explain why the cycle s began late. The thread reads its counters after its work, so they also
// include whatever slowed that work. evidence saves that portion in l.carried, and adds it to the next cycle if the thread does not
// sleep in between.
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
	// Any run-queue wait beyond this cycle's latency must have come after the cycle began.
	beforeStart := min(own.Waited, sample.Coarsen(s.Late))
	next.Waited += own.Waited - beforeStart
	own.Waited = beforeStart
	l.carried = next
	return own
}

// Threshold returns the latency that a cycle must exceed to be kept. It is 0 until the log is full.
func (l *Log) Threshold() int64 {
	if len(l.worst) < maxSpikes {
		return 0
	}
	return l.worst[maxSpikes-1].Length
}

// Admits reports whether a cycle with the latency late would be kept.
func (l *Log) Admits(late int64) bool { return late > l.Threshold() }

// Add keeps s, with a copy of its parts, if it is among the worst.
func (l *Log) Add(s Spike) {
	if !l.Admits(s.Length) {
		return
	}
	s.Parts = slices.Clone(s.Parts)
	l.worst = l.worst[:min(len(l.worst)+1, maxSpikes)]
	i := len(l.worst) - 1
	for ; i > 0 && l.worst[i-1].Length < s.Length; i-- {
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
