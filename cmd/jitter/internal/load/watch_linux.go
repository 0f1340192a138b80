package load

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/takt/takt/rt"
)

// Spans are counted in looks, so that a pause of the whole machine is not held against the load.
const (
	settleLooks = 3  // a program may pin itself during its first looks
	windowLooks = 10 // a thread's share of its CPU is judged over so many
	starveLooks = 30 // Linux by default runs a waiting ordinary thread each second, even beside a real-time one
)

// stopTime is how long a thread must stay stopped. Tracers and some stress tests stop their own children for less.
const stopTime = 20 * time.Millisecond

// A watch looks at the threads of one load. It only reads /proc and /sys, which interrupts no CPU.
type watch struct {
	pid     int
	workers map[int]int // as in greeting; empty for a command
	family  family
	threads map[int]history
	looks   int
	silent  int // looks in a row at which no process of a command had run

	windowStart time.Time
	windowIdle  map[int]int64

	mu    sync.Mutex
	where rt.CPUSet
}

// A history is the last reading of a thread, and what came before it.
type history struct {
	thread
	busy        bool  // it is part of the load proper, and not a parent that waits for its children
	rested      bool  // it has not run since the last look
	placed      int   // looks since its name or its CPUs changed
	runnable    int   // looks in a row at which it wanted a CPU
	unserved    int   // looks in a row at which it wanted one, and had not run
	windowTicks int64 // its CPU time when the window began
}

func newWatch(pid int, workers map[int]int) *watch {
	w := &watch{pid: pid, workers: workers, family: family{claims: func(t task) bool { return t.id == pid }}}
	w.where = rt.CPUSet(slices.Sorted(maps.Values(workers)))
	w.look()
	return w
}

func (w *watch) cpus() rt.CPUSet {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.where
}

// look reads the load's threads, and returns what is wrong with them, if anything is.
func (w *watch) look() string {
	before := w.threads
	w.threads = w.read()
	for id, now := range w.threads {
		if old, ok := before[id]; ok && old.start == now.start {
			w.threads[id] = old.then(now)
		}
	}
	fault := cmp.Or(w.held(), w.moved(before), w.starved(), w.throttled())
	w.looks++
	w.silent++
	for id, h := range w.threads {
		if id != w.pid && !h.rested {
			w.silent = 0
		}
	}
	return fault
}

// lapsed finds, when the run ends, a command that lives on but has long done nothing, as when
// the program that it started in the background has died. One that works in bursts is no such command.
func (w *watch) lapsed() string {
	if len(w.workers) == 0 && w.silent >= windowLooks && w.silent > w.looks/2 {
		return "did nothing at all for the last half of the run or more"
	}
	return ""
}

// read returns the workers of a built-in load, or every thread of a command.
func (w *watch) read() map[int]history {
	threads := make(map[int]history, len(w.threads))
	add := func(pid, tid int, busy bool) {
		if t, ok := readThread(threadDir(pid, tid)); ok {
			threads[tid] = history{thread: t, busy: busy}
		}
	}
	if len(w.workers) > 0 {
		for tid := range w.workers {
			add(w.pid, tid, true)
		}
		return threads
	}
	members, parents := w.family.members(), map[int]bool{w.pid: true}
	for _, process := range members {
		parents[process.parent] = true
	}
	for _, process := range members {
		tids := []int{process.id}
		if process.threads > 1 && process.id != w.pid {
			tids = listIDs(procDir(process.id) + "/task")
		}
		for _, tid := range tids {
			add(process.id, tid, !parents[process.id])
		}
	}
	return threads
}

// then continues a history with the next reading.
func (h history) then(now history) history {
	now.windowTicks = h.windowTicks
	now.rested = !now.ranSince(h.thread)
	if now.name == h.name && now.allowed == h.allowed {
		now.placed = h.placed + 1
	}
	if now.state == 'R' {
		now.runnable = h.runnable + 1
		if now.rested {
			now.unserved = h.unserved + 1
		}
	}
	return now
}

// held finds a thread that is stopped or frozen. One that merely sleeps is neither.
func (w *watch) held() string {
	var suspects []thread
	for _, h := range w.threads {
		switch {
		case h.stopped():
			suspects = append(suspects, h.thread)
		case h.state != 'R' && h.rested && frozen(h.dir):
			return "was frozen by its cgroup"
		}
	}
	if len(suspects) > 0 {
		time.Sleep(stopTime)
	}
	for _, t := range suspects {
		if now, ok := readThread(t.dir); ok && now.stopped() && !now.ranSince(t) {
			return fmt.Sprintf("was stopped by a signal to %s (pid %d)", t.name, t.id)
		}
	}
	return ""
}

// moved finds a thread that has been taken off a CPU, and keeps track of where a command runs.
func (w *watch) moved(before map[int]history) string {
	if len(w.workers) == 0 {
		return w.commandMoved(before)
	}
	for tid, cpu := range w.workers {
		if h, ok := w.threads[tid]; ok && h.allowed != fmt.Sprint(cpu) {
			return fmt.Sprintf("was moved from CPU %d to CPU %s", cpu, h.allowed)
		}
	}
	return ""
}

// commandMoved lets a command place its own processes. It objects when one that had
// settled leaves a CPU, and the rest of the load is not there either.
func (w *watch) commandMoved(before map[int]history) string {
	lists := map[string]bool{}
	for _, h := range w.threads {
		if h.busy || (h.state == 'R' && h.id != w.pid) {
			lists[h.allowed] = true
		}
	}
	var covered rt.CPUSet
	for list := range lists {
		covered = union(covered, cpuSet(list))
	}
	w.mu.Lock()
	if w.looks <= settleLooks && len(covered) > 0 {
		w.where = nil
	}
	w.where = union(w.where, covered)
	w.mu.Unlock()
	for id, h := range w.threads {
		old := before[id]
		if old.placed < settleLooks || old.name != h.name || old.allowed == h.allowed {
			continue
		}
		left := cpuSet(old.allowed).Without(cpuSet(h.allowed))
		if h.busy {
			left = left.Without(covered)
		}
		if len(left) > 0 && (h.busy || id == w.pid) {
			return fmt.Sprintf("was moved from CPU %s to CPU %s", old.allowed, h.allowed)
		}
	}
	return ""
}

func cpuSet(list string) rt.CPUSet {
	cpus, _ := rt.ParseCPUSet(list)
	return cpus
}

// starved finds a worker, or a whole command, that has wanted a CPU for seconds without getting one.
func (w *watch) starved() string {
	fault := ""
	for _, h := range w.threads {
		if h.unserved >= starveLooks {
			fault = fmt.Sprintf("was starved: it had no time on CPU %d for seconds", h.cpu)
		} else if !h.rested && h.id != w.pid && len(w.workers) == 0 {
			return ""
		}
	}
	return fault
}

// throttled reports whether a thread always wanted its CPU in a window of so many ticks, but had under a tenth of it,
// though the CPU was mostly idle. That takes a quota. On a noisy machine the share is as small, but the CPU is busy.
func (h history) throttled(window, idle int64) bool {
	return h.runnable >= windowLooks && h.ticks-h.windowTicks < window/10 && idle > window/2
}

// throttled finds such a thread, at the end of each window.
func (w *watch) throttled() (fault string) {
	if w.looks%windowLooks != 0 {
		return ""
	}
	idle, window := idleTicks(), int64(time.Since(w.windowStart)/tick)
	for id, h := range w.threads {
		if h.throttled(window, idle[h.cpu]-w.windowIdle[h.cpu]) {
			fault = fmt.Sprintf("was starved: it had under a tenth of CPU %d, which was mostly idle, as under a cgroup's quota", h.cpu)
		}
		h.windowTicks = h.ticks
		w.threads[id] = h
	}
	w.windowStart, w.windowIdle = time.Now(), idle
	return fault
}
