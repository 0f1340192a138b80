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

// These durations are numbers of checks, not times, so that a pause of the whole machine does not look like a fault of the load.
const (
	settleChecks = 3  // a program may set its own affinity during this many first checks
	windowChecks = 10 // a thread's CPU usage is measured over a window of this many checks
	// A runnable thread is starved if it has not run for this many checks. By default, Linux runs a waiting ordinary thread once a
	// second, even beside a real-time thread.
	starveChecks = 30
)

// minStopTime is how long a thread must stay stopped to be reported. Tracers and some stress tests stop their own children
// for a shorter time.
const minStopTime = 20 * time.Millisecond

// A monitor checks that the threads of one load keep running, on the CPUs where they started. Each check compares the threads'
// state with their state at the previous check. The monitor only reads /proc and /sys, which interrupts no CPU.
type monitor struct {
	pid        int         // the child process that runs the load
	workers    map[int]int // for a built-in load, the CPU of each worker by thread ID; empty for a command
	tree       processTree
	threads    map[int]threadHistory // by thread ID, as of the latest check
	checks     int                   // the number of checks so far
	idleChecks int                   // the number of consecutive checks at which no process of a command had run

	windowStart time.Time     // when the current window of windowChecks checks began
	windowIdle  map[int]int64 // each CPU's idle time at windowStart, in clock ticks

	mu       sync.Mutex
	usedCPUs rt.CPUSet // the CPUs in the affinity masks of the working threads; guarded by mu
}

// A threadHistory is the latest status of a thread, and counters over the earlier checks.
type threadHistory struct {
	threadStatus
	isLeaf         bool  // the thread's process has no children, so it does the load's work rather than waiting
	notRun         bool  // the thread has not run since the previous check
	stableChecks   int   // checks since the thread's name or affinity last changed
	runnableChecks int   // consecutive checks at which the thread was runnable
	starvedChecks  int   // consecutive checks at which the thread was runnable but had not run
	windowTicks    int64 // the thread's CPU time when the window began, in clock ticks
}

func newMonitor(pid int, workers map[int]int) *monitor {
	m := &monitor{pid: pid, workers: workers, tree: processTree{isRoot: func(t taskStat) bool { return t.id == pid }}}
	m.usedCPUs = rt.CPUSet(slices.Sorted(maps.Values(workers)))
	m.check()
	return m
}

func (m *monitor) cpus() rt.CPUSet {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.usedCPUs
}

// check reads the load's threads, and returns a phrase that describes a fault, or "" if there is none. The methods below whose
// names start with "check" report their faults in the same way.
func (m *monitor) check() string {
	before := m.threads
	m.threads = m.readThreads()
	for id, now := range m.threads {
		if old, ok := before[id]; ok && old.start == now.start {
			m.threads[id] = old.update(now)
		}
	}
	fault := cmp.Or(m.checkStopped(), m.checkMoved(before), m.checkStarved(), m.checkThrottled())
	m.checks++
	m.idleChecks++
	for id, h := range m.threads {
		if id != m.pid && !h.notRun {
			m.idleChecks = 0
		}
	}
	return fault
}

// checkInactive is called when the run ends. It reports a command that is alive but has been idle for a long time, for example
// because its background program has died. It does not report a command that works in bursts.
func (m *monitor) checkInactive() string {
	if len(m.workers) == 0 && m.idleChecks >= windowChecks && m.idleChecks > m.checks/2 {
		return "did nothing at all for the last half of the run or more"
	}
	return ""
}

// readThreads returns the workers of a built-in load, or every thread of a command.
func (m *monitor) readThreads() map[int]threadHistory {
	threads := make(map[int]threadHistory, len(m.threads))
	add := func(pid, tid int, isLeaf bool) {
		if t, ok := readThreadStatus(threadDir(pid, tid)); ok {
			threads[tid] = threadHistory{threadStatus: t, isLeaf: isLeaf}
		}
	}
	if len(m.workers) > 0 {
		for tid := range m.workers {
			add(m.pid, tid, true)
		}
		return threads
	}
	members := m.tree.members()
	parents := map[int]bool{m.pid: true}
	for _, process := range members {
		parents[process.parent] = true
	}
	for _, process := range members {
		tids := []int{process.id}
		if process.threads > 1 && process.id != m.pid {
			tids = listIDs(procDir(process.id) + "/task")
		}
		for _, tid := range tids {
			add(process.id, tid, !parents[process.id])
		}
	}
	return threads
}

// update returns the new reading now, with its counters continued from h.
func (h threadHistory) update(now threadHistory) threadHistory {
	now.windowTicks = h.windowTicks
	now.notRun = !now.ranSince(h.threadStatus)
	if now.name == h.name && now.allowed == h.allowed {
		now.stableChecks = h.stableChecks + 1
	}
	if now.state == 'R' {
		now.runnableChecks = h.runnableChecks + 1
		if now.notRun {
			now.starvedChecks = h.starvedChecks + 1
		}
	}
	return now
}

// checkStopped reports a thread that is stopped or frozen. A thread that merely sleeps is neither.
func (m *monitor) checkStopped() string {
	var stopped []threadStatus
	for _, h := range m.threads {
		switch {
		case h.stopped():
			stopped = append(stopped, h.threadStatus)
		case h.state != 'R' && h.notRun && frozen(h.dir):
			return "was frozen by its cgroup"
		}
	}
	if len(stopped) > 0 {
		time.Sleep(minStopTime)
	}
	for _, t := range stopped {
		if now, ok := readThreadStatus(t.dir); ok && now.stopped() && !now.ranSince(t) {
			return fmt.Sprintf("was stopped by a signal to %s (pid %d)", t.name, t.id)
		}
	}
	return ""
}

// checkMoved reports a thread that has been taken off a CPU since the readings in before. For a command, it also updates m.usedCPUs.
func (m *monitor) checkMoved(before map[int]threadHistory) string {
	if len(m.workers) == 0 {
		return m.checkCommandMoved(before)
	}
	for tid, cpu := range m.workers {
		if h, ok := m.threads[tid]; ok && h.allowed != fmt.Sprint(cpu) {
			return fmt.Sprintf("was moved from CPU %d to CPU %s", cpu, h.allowed)
		}
	}
	return ""
}

// checkCommandMoved is checkMoved for a command, which may place its own processes. It reports a thread that
// leaves a CPU after settleChecks, if the rest of the load is not on that CPU either.
func (m *monitor) checkCommandMoved(before map[int]threadHistory) string {
	lists := map[string]bool{}
	for _, h := range m.threads {
		if h.isLeaf || (h.state == 'R' && h.id != m.pid) {
			lists[h.allowed] = true
		}
	}
	var covered rt.CPUSet
	for list := range lists {
		covered = union(covered, cpuSet(list))
	}
	m.mu.Lock()
	if m.checks <= settleChecks && len(covered) > 0 {
		m.usedCPUs = nil
	}
	m.usedCPUs = union(m.usedCPUs, covered)
	m.mu.Unlock()
	for id, h := range m.threads {
		old := before[id]
		if old.stableChecks < settleChecks || old.name != h.name || old.allowed == h.allowed {
			continue
		}
		left := cpuSet(old.allowed).Without(cpuSet(h.allowed))
		if h.isLeaf {
			left = left.Without(covered)
		}
		if len(left) > 0 && (h.isLeaf || id == m.pid) {
			return fmt.Sprintf("was moved from CPU %s to CPU %s", old.allowed, h.allowed)
		}
	}
	return ""
}

func cpuSet(list string) rt.CPUSet {
	cpus, _ := rt.ParseCPUSet(list)
	return cpus
}

// checkStarved reports a worker, or a whole command, that has been runnable for seconds without getting a CPU.
func (m *monitor) checkStarved() string {
	fault := ""
	for _, h := range m.threads {
		if h.starvedChecks >= starveChecks {
			fault = fmt.Sprintf("was starved: it had no time on CPU %d for seconds", h.cpu)
		} else if !h.notRun && h.id != m.pid && len(m.workers) == 0 {
			return ""
		}
	}
	return fault
}

// throttled reports whether the thread was runnable throughout a window but ran for under a tenth of the time, although its CPU
// was mostly idle. window is the window's length and idle is the CPU's idle time, both in clock ticks. Only a CPU quota has that
// effect: competing tasks can leave the thread as little time, but they keep the CPU busy.
func (h threadHistory) throttled(window, idle int64) bool {
	return h.runnableChecks >= windowChecks && h.ticks-h.windowTicks < window/10 && idle > window/2
}

// checkThrottled reports a throttled thread, at the end of each window.
func (m *monitor) checkThrottled() (fault string) {
	if m.checks%windowChecks != 0 {
		return ""
	}
	idle := idleTicks()
	window := int64(time.Since(m.windowStart) / tick)
	for id, h := range m.threads {
		if h.throttled(window, idle[h.cpu]-m.windowIdle[h.cpu]) {
			fault = fmt.Sprintf("was starved: it had under a tenth of CPU %d, which was mostly idle, as under a cgroup's quota", h.cpu)
		}
		h.windowTicks = h.ticks
		m.threads[id] = h
	}
	m.windowStart = time.Now()
	m.windowIdle = idle
	return fault
}
