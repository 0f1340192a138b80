package watch

import (
	"maps"
	"os"
	"slices"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/trace"
)

// members knows which threads are the program's: those of the processes that it had at the start, and all that they make.
type members struct {
	root  machine.Root
	first machine.Process // the one that was named
	self  int32

	pids    map[int32]bool // some may have exited
	pruneAt int            // the size of pids at which those are taken out

	byTID map[int32]*thread // by this process's numbers
	byID  map[int32]*thread // by the kernel's own, once a thread has left a CPU or set a timer
}

func newMembers(root machine.Root, pid int) members {
	m := members{
		root:  root,
		self:  int32(os.Getpid()),
		pids:  map[int32]bool{int32(pid): true},
		byTID: map[int32]*thread{},
		byID:  map[int32]*thread{},
	}
	m.first, _ = root.Process(pid) // if it has just gone, ended says so
	m.first.PID = pid
	m.findDescendants()
	for pid := range m.pids {
		m.addExisting(pid)
	}
	return m
}

// findDescendants adds the processes whose start is not in the trace.
func (m *members) findDescendants() {
	for _, descendant := range m.root.Descendants(m.first.PID) {
		m.pids[int32(descendant)] = true
	}
}

// addExisting adds the threads that a process has now. One that never leaves its CPU, or never wakes, will not be in the trace.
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
			t.firstAwake = 0 // Start moves it to the window
		}
	}
}

func (m *members) ended() bool {
	now, ok := m.root.Process(m.first.PID)
	return !ok || now.Exited || now.Started != m.first.Started
}

// running returns the program's processes that have not exited.
func (m *members) running() (pids []int) {
	for _, pid := range slices.Sorted(maps.Keys(m.pids)) {
		p, ok := m.root.Process(int(pid))
		if ok && !p.Exited && p.PID == int(pid) && pid != m.self {
			pids = append(pids, int(pid))
		}
	}
	return pids
}

// thread returns the thread tid of the process pid, or nil if that is not the program's.
func (m *members) thread(pid, tid int32) *thread {
	t := m.byTID[tid]
	if t == nil && tid != 0 && pid != m.self && m.pids[pid] {
		t = newThread(pid, tid)
		m.byTID[tid] = t
	}
	return t
}

// current returns the thread that had the CPU in a step that has both its numbers, or nil if that is not the program's.
func (m *members) current(s *trace.Step) *thread {
	t := m.byID[s.Current]
	if t != nil {
		return t
	}
	t = m.thread(s.PID, s.TID)
	if t != nil {
		delete(m.byID, t.id)
		t.id = s.Current
		m.byID[t.id] = t
	}
	return t
}

func (m *members) forked(s *trace.Step) {
	earlier := m.byTID[s.TID]
	if earlier != nil && !earlier.existed { // its exit was lost
		m.remove(earlier)
	}
	switch {
	case s.PID != s.TID || s.PID == 0: // a thread, whose process is known
	case m.pids[s.Parent]:
		m.pids[s.PID] = true
	case int(s.PID) != m.first.PID: // its number may have been a member's
		delete(m.pids, s.PID)
	}
}

func (m *members) remove(t *thread) {
	delete(m.byID, t.id)
	delete(m.byTID, t.tid)
}

// prune forgets the processes that have exited, each time that their number has doubled.
func (m *members) prune() {
	const minPruneAt = 1024
	if len(m.pids) < max(m.pruneAt, minPruneAt) {
		return
	}
	alive := map[int32]bool{int32(m.first.PID): true}
	for _, t := range m.byTID {
		alive[t.pid] = true
	}
	maps.DeleteFunc(m.pids, func(pid int32, _ bool) bool {
		if alive[pid] {
			return false
		}
		_, exists := m.root.Process(int(pid)) // it may not have run yet
		return !exists
	})
	m.pruneAt = 2 * len(m.pids)
}
