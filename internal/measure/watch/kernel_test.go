package watch

import (
	"testing"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/testing/resulttest"
	"github.com/takt/takt/rt"
)

const (
	us = int64(1e3)
	ms = int64(1e6)

	// begin is when the window opens. The process's number is above any real one.
	begin   = 1000_000 * ms
	program = 1 << 24

	utc = int64(1_800_000_000e9)
	tai = utc + 37e9
)

// A kernel writes the steps that Linux does, for one CPU.
type kernel struct {
	*Watcher
	t       *testing.T
	steps   []trace.Step
	broken  bool
	offsets map[rt.Clock]int64
}

func newKernel(t *testing.T, chosen ...string) *kernel {
	root := machine.Root(t.TempDir())
	k := &kernel{t: t, offsets: map[rt.Clock]int64{rt.Realtime: utc, rt.TAI: tai}}
	k.Watcher = New(root, Target{PID: program, Threads: chosen}, k, analysis.New(analysis.Options{Root: root}), rt.CPUSet{0})
	k.clocks.read = func(c rt.Clock) rt.Time { return rt.Time(k.offsets[c]) }
	k.Start(begin)
	k.Read(begin, grid.Never)
	return k
}

func (k *kernel) Follow(_ int64, take func(*trace.Step)) bool {
	steps := k.steps
	k.steps = nil
	if k.broken {
		return false
	}
	for i := range steps {
		take(&steps[i])
	}
	return true
}

// finish closes the window, and reads on for a while.
func (k *kernel) finish(end int64) (rows []result.Thread, faults []string) {
	k.Read(begin+end+2*int64(Patience), begin+end)
	_, faults = k.Close()
	rows = k.Threads(end, true)
	resulttest.SameVerdictLater(k.t, resultOf(rows, end))
	return rows, faults
}

func resultOf(rows []result.Thread, length int64) *result.Result {
	return &result.Result{
		Format: result.Format, Ending: result.Complete, Duration: result.Nanos(length), Sampling: method.Watch.Sampling(), Threads: rows,
	}
}

// A task is a thread in that kernel. The times given to its methods count from begin.
type task struct {
	*kernel
	pid, tid int32
	name     string
	clock    int64 // the offset of the one that it uses
	slack    int64
}

func (k *kernel) task(n int32, name string) *task {
	return &task{kernel: k, pid: program, tid: program + n, name: name}
}

func (t *task) add(at int64, s trace.Step) {
	s.Time = begin + at
	s.Current = t.tid
	s.PID = t.pid
	s.TID = t.tid
	s.Timer = uint64(t.tid)
	t.steps = append(t.steps, s)
}

func (t *task) sets(use trace.TimerUse, at, due int64) {
	soft := begin + due + t.clock
	t.add(at, trace.Step{Kind: trace.TimerStarted, Use: use, Soft: soft, Hard: soft + t.slack})
}

func (t *task) leaves(at int64, state trace.State) {
	t.add(at, trace.Step{Kind: trace.Switched, Name: []byte(t.name), State: state, Priority: trace.OrdinaryPriority})
}

func (t *task) expires(use trace.TimerUse, at int64, wakes ...*task) {
	t.add(at, trace.Step{Kind: trace.TimerExpired, Use: use, Now: begin + at + t.clock})
	for _, other := range wakes {
		other.isWoken(at)
	}
	t.add(at, trace.Step{Kind: trace.TimerDone})
}

func (t *task) isWoken(at int64) { t.add(at, trace.Step{Kind: trace.Woke, Other: t.tid}) }

func (t *task) arrives(at int64) { t.add(at, trace.Step{Kind: trace.SwitchedIn}) }

func (t *task) forks(at int64, child *task) {
	t.add(at, trace.Step{Kind: trace.Forked, Other: child.tid, Name: []byte(t.name)})
}

// sleeps is a whole sleep that is so late. It returns when the thread runs again.
func (t *task) sleeps(at, due, late int64) (woke int64) {
	t.sets(trace.Sleep, at, due)
	if due <= at {
		t.add(at, trace.Step{Kind: trace.TimerPassed})
		return at
	}
	t.leaves(at, trace.Sleeping)
	t.expires(trace.Sleep, due+min(t.slack, late), t)
	t.arrives(due + late)
	return due + late
}

// loops sleeps until each millisecond from first to last, and wakes 10 µs late.
func (t *task) loops(first, last int64) (woke int64) {
	for i := first; i <= last; i++ {
		woke = t.sleeps(i*ms-900*us, i*ms, 10*us)
	}
	return woke
}
