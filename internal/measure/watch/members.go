package watch

import (
	"maps"
	"os"
	"slices"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/trace"
)

// members tracks which processes and threads belong to the watched program: the target process, the descendants that it had at the
// start, and every process and thread that these create.
type members struct {
	root    machine.Root
	target  machine.Process // the process of Target.PID
	selfPID int32           // the watching process, which is never a member

	pids    map[int32]bool // the program's processes; some may have exited
	pruneAt int            // the size of pids at which prune next removes the exited processes

	byTID       map[int32]*thread // by TID in the watching process's PID namespace
	byKernelTID map[int32]*thread // by thread.kernelTID; a thread is added when it first leaves a CPU or sets a timer
}

func newMembers(root machine.Root, pid int) members {
	m := members{
		root:        root,
		selfPID:     int32(os.Getpid()),
		pids:        map[int32]bool{int32(pid): true},
		byTID:       map[int32]*thread{},
		byKernelTID: map[int32]*thread{},
	}
	m.target, _ = root.Process(pid) // if the process has just exited, ended reports that
	m.target.PID = pid
	m.findDescendants()
	for pid := range m.pids {
		m.addExisting(pid)
	}
	return m
}

// findDescendants adds the target's descendants from /proc, for when the trace does not hold their forks.
func (m *members) findDescendants() {
	for _, descendant := range m.root.Descendants(m.target.PID) {
		m.pids[int32(descendant)] = true
	}
}

// addExisting adds the current threads of the process pid from /proc. The trace would not show a thread that never leaves its CPU, or
// never wakes.
func (m *members) addExisting(pid int32) {
	for _, tid := range m.root.ThreadsOf(int(pid)) {
		settings, ok := m.root.Thread(tid)
		t := m.thread(pid, int32(tid))
		if !ok || t == nil {
			continue
		}
		t.name = settings.Name
		t.existed = true
		if settings.Awake {
			t.firstAwake = 0 // Watcher.Start then counts the thread as awake from the start of the window
		}
	}
}

// ended reports whether the target process has exited, even if its PID has been reused.
func (m *members) ended() bool {
	now, ok := m.root.Process(m.target.PID)
	return !ok || now.Exited || now.Started != m.target.Started
}

// running returns the PIDs of the program's processes that have not exited.
func (m *members) running() (pids []int) {
	for _, pid := range slices.Sorted(maps.Keys(m.pids)) {
		p, ok := m.root.Process(int(pid))
		if ok && !p.Exited && p.PID == int(pid) && pid != m.selfPID {
			pids = append(pids, int(pid))
		}
	}
	return pids
}

// thread returns the thread tid of the process pid, and adds it if it is new. It returns nil if the thread is not the program's.
func (m *members) thread(pid, tid int32) *thread {
	t := m.byTID[tid]
	if t == nil && tid != 0 && pid != m.selfPID && m.pids[pid] {
		t = newThread(pid, tid)
		m.byTID[tid] = t
	}
	return t
}

// current returns the thread that had the CPU in s, or nil if that thread is not the program's. It also learns the thread's
// kernelTID, so s must be a kind of event that has both Current and TID.
func (m *members) current(s *trace.Step) *thread {
	t := m.byKernelTID[s.Current]
	if t != nil {
		return t
	}
	t = m.thread(s.PID, s.TID)
	m.setKernelTID(t, s.Current)
	return t
}

// setKernelTID records the kernelTID of t. It does nothing if t is nil.
func (m *members) setKernelTID(t *thread, kernelTID int32) {
	if t != nil {
		delete(m.byKernelTID, t.kernelTID)
		t.kernelTID = kernelTID
		m.byKernelTID[kernelTID] = t
	}
}

// forked handles the creation of a thread or a process. A new process is a member if its parent is.
func (m *members) forked(s *trace.Step) {
	earlier := m.byTID[s.TID]
	if earlier != nil && !earlier.existed { // the TID was reused, so the trace lost the earlier thread's exit
		m.remove(earlier)
	}
	switch {
	case s.PID != s.TID || s.PID == 0: // a new thread, and not a new process
	case m.pids[s.Parent]:
		m.pids[s.PID] = true
	case int(s.PID) != m.target.PID: // an outside process may have reused a member's PID
		delete(m.pids, s.PID)
	}
}

func (m *members) remove(t *thread) {
	delete(m.byKernelTID, t.kernelTID)
	delete(m.byTID, t.tid)
}

// prune forgets the processes that have exited, each time that the size of m.pids has doubled.
func (m *members) prune() {
	const minPruneAt = 1024
	if len(m.pids) < max(m.pruneAt, minPruneAt) {
		return
	}
	alive := map[int32]bool{int32(m.target.PID): true}
	for _, t := range m.byTID {
		alive[t.pid] = true
	}
	maps.DeleteFunc(m.pids, func(pid int32, _ bool) bool {
		if alive[pid] {
			return false
		}
		_, exists := m.root.Process(int(pid)) // a process without known threads may not have run yet
		return !exists
	})
	m.pruneAt = 2 * len(m.pids)
}
