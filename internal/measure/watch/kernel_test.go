package watch

import (
	"cmp"
	"slices"
	"testing"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/testing/resulttest"
	"github.com/takt/takt/internal/testing/testenv"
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

// The sites at which a simulated thread waits, or is preempted.
var (
	inLoop = trace.Site{IP: 0x1000, SP: 0x7000}
	inLock = trace.Site{IP: 0x2000, SP: 0x6000}
	inWork = trace.Site{IP: 0x3000, SP: 0x6800}
)

// A kernel writes the steps that Linux does, for one CPU.
type kernel struct {
	*Watcher
	t       resulttest.T
	steps   []trace.Step
	broken  bool
	offsets map[rt.Clock]int64
}

func newKernel(t *testing.T, target Target) *kernel {
	return newKernelIn(t, machine.Root(t.TempDir()), target)
}

func newKernelIn(t resulttest.T, root machine.Root, target Target) *kernel {
	target.PID = program
	k := &kernel{t: t, offsets: map[rt.Clock]int64{rt.Realtime: utc, rt.TAI: tai}}
	k.Watcher = New(root, target, k, analysis.New(analysis.Options{Root: root}), rt.CPUSet{0})
	k.clocks.read = func(c rt.Clock) rt.Time { return rt.Time(k.now + k.offsets[c]) }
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
	slices.SortStableFunc(steps, func(a, b trace.Step) int { return cmp.Compare(a.Time, b.Time) })
	for i := range steps {
		take(&steps[i])
	}
	return true
}

// finish closes the window at end, reads on for a while, and returns the result.
func (k *kernel) finish(end int64) *result.Result {
	r := k.result(end, true)
	resulttest.SameVerdictLater(k.t, r)
	return r
}

func (k *kernel) result(end int64, full bool) *result.Result {
	k.Read(begin+end+2*int64(Timeout), begin+end)
	notes, faults := k.Close()
	r := &result.Result{Format: result.Format, Ending: result.Complete, Duration: result.Nanos(end), Sampling: method.Watch.Sampling()}
	r.Notes = append(faults, notes...)
	if len(faults) > 0 {
		r.Ending = result.Disturbed
	}
	k.Fill(r, full)
	r.Ranking = k.analysis.RankingOf(k.Ranked(), ms)
	return r
}

// watchAlone returns the result of one thread that does play, and exits at the time that play returns.
func watchAlone(t *testing.T, play func(*task) (end int64)) *result.Result {
	k := newKernel(t, Target{})
	thread := k.task(1, "loop")
	thread.runs(0)
	end := play(thread)
	thread.exits(end)
	return k.finish(end + us)
}

func verdict(r *result.Result, limit string) result.Verdict {
	r.Judge(testenv.Must(result.ParseLimit(limit)))
	return r.Verdict
}

// A task is a thread in that kernel. The times given to its methods count from begin.
type task struct {
	*kernel
	pid, tid   int32
	name       string
	priority   int32
	site       trace.Site
	clock      int64 // the offset of the one that it uses
	slack      int64
	syscallArg uint64 // of its waits
	relative   bool   // it gives its timeouts as lengths
}

func (k *kernel) task(n int32, name string) *task {
	return &task{kernel: k, pid: program, tid: program + n, name: name, priority: trace.OrdinaryPriority, site: inLoop}
}

func (k *kernel) realTimeTask(n int32, name string) *task {
	t := k.task(n, name)
	t.priority = 19
	return t
}

// at returns the same thread, at another site.
func (t *task) at(site trace.Site) *task {
	there := *t
	there.site = site
	return &there
}

func (t *task) add(at int64, s trace.Step) {
	s.SyscallArg = t.syscallArg
	s.Time = begin + at
	s.Current = t.tid
	s.PID = t.pid
	s.TID = t.tid
	s.Site = t.site
	s.Timer = uint64(t.tid) << 14 // on a stack of its own
	t.steps = append(t.steps, s)
}

func (t *task) sets(use trace.TimerUse, at, due int64) {
	soft := begin + due + t.clock
	t.add(at, trace.Step{Kind: trace.TimerStarted, Use: use, Soft: soft, Hard: soft + t.slack, Relative: t.relative})
}

func (t *task) leaves(at int64, state trace.State) {
	t.add(at, trace.Step{Kind: trace.Switched, Name: []byte(t.name), State: state, Priority: t.priority})
}

// exits is the thread's last switch. The kernel has released its TID by then.
func (t *task) exits(at int64) {
	t.at(inWork).leaves(at, trace.Dead)
	t.steps[len(t.steps)-1].TID = 0
}

func (t *task) expires(use trace.TimerUse, at int64, wakes ...*task) {
	t.add(at, trace.Step{Kind: trace.TimerExpired, Use: use, Now: begin + at + t.clock})
	for _, other := range wakes {
		other.isWoken(at)
	}
	t.add(at, trace.Step{Kind: trace.TimerDone})
}

func (t *task) isWoken(at int64) { t.add(at, trace.Step{Kind: trace.Woke, Other: t.tid}) }

func (t *task) runs(at int64) { t.add(at, trace.Step{Kind: trace.SwitchedIn}) }

func (t *task) forks(at int64, child *task) {
	child.add(at, trace.Step{Kind: trace.Forked, Parent: t.pid, ParentTID: t.tid})
}

// isKeptOff takes the thread off its CPU in the middle of its work, in some state, until it runs again.
func (t *task) isKeptOff(from, to int64, state trace.State) {
	t.at(inWork).leaves(from, state)
	if state != trace.Runnable {
		t.isWoken(to)
	}
	t.runs(to)
}

// isStopped is a stop by a signal, or else by a freezer, of a thread that is asleep.
func (t *task) isStopped(from, to int64, state trace.State) {
	t.isWoken(from)
	t.runs(from)
	t.add(from, trace.Step{Kind: trace.Switched, Name: []byte(t.name), State: state, Priority: t.priority, Interrupted: true})
	t.isWoken(to)
	t.runs(to)
}

// sleeps is a whole sleep until due, which ends late. It returns when the thread runs again.
func (t *task) sleeps(at, due, late int64) (woke int64) {
	t.sets(trace.Sleep, at, due)
	if due <= at {
		t.add(at, trace.Step{Kind: trace.TimerAlreadyDue})
		return at
	}
	t.leaves(at, trace.Sleeping)
	t.expires(trace.Sleep, due+min(t.slack, late), t)
	t.runs(due + late)
	return due + late
}

// waits is a whole wait without a timeout, which an event ends. It returns when the thread runs again.
func (t *task) waits(at, event, late int64) (woke int64) {
	t.leaves(at, trace.Sleeping)
	t.isWoken(event)
	t.runs(event + late)
	return event + late
}

// loops sleeps until each millisecond from first to last, wakes 10 µs late, and works for 90 µs between.
func (t *task) loops(first, last int64) (woke int64) {
	for i := first; i <= last; i++ {
		woke = t.sleeps(i*ms-900*us, i*ms, 10*us)
	}
	return woke
}

// follows is loops for a thread that a device wakes.
func (t *task) follows(first, last int64) (woke int64) {
	for i := first; i <= last; i++ {
		woke = t.waits(i*ms-900*us, i*ms, 10*us)
	}
	return woke
}

// readsTimer is loops for a thread that reads a periodic timerfd.
func (t *task) readsTimer(first, last int64) (woke int64) {
	for i := first; i <= last; i++ {
		woke = i*ms + 10*us
		t.leaves(i*ms-900*us, trace.Sleeping)
		t.expires(trace.Notify, i*ms, t)
		t.runs(woke)
		t.sets(trace.Notify, woke+2*us, (i+1)*ms)
	}
	return woke
}
