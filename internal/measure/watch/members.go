package watch

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// members knows which threads are the program's: those of the processes that it had at the start, and all that they make.
type members struct {
	root    machine.Root
	first   machine.Process // the one that was named
	self    int32
	pids    map[int32]bool
	threads map[int32]*thread // by the kernel's own number
	byTID   map[int32]*thread // those that have run, by this process's number
}

// Check reports a target that cannot be watched.
func (t Target) Check(root machine.Root) error {
	p, ok := root.Process(t.PID)
	switch {
	case !ok || p.Exited:
		return fmt.Errorf("there is no process %d; find the number with pidof or ps", t.PID)
	case root.ShiftsTime():
		return errors.New("this process is in a time namespace, and the kernel's record is not; watch from outside it")
	case p.PID != t.PID:
		return fmt.Errorf("%d is a thread of the process %d: watch that, and choose the thread %[1]d", t.PID, p.PID)
	}
	return nil
}

func newMembers(root machine.Root, pid int) members {
	m := members{
		root:    root,
		self:    int32(os.Getpid()),
		pids:    map[int32]bool{int32(pid): true},
		threads: map[int32]*thread{},
		byTID:   map[int32]*thread{},
	}
	m.first, _ = root.Process(pid) // if it has just gone, ended says so
	m.first.PID = pid
	m.findDescendants()
	return m
}

// findDescendants adds the processes whose start is not on record.
func (m *members) findDescendants() {
	for _, descendant := range m.root.Descendants(m.first.PID) {
		m.pids[int32(descendant)] = true
	}
}

func (m *members) ended() bool {
	now, ok := m.root.Process(m.first.PID)
	return !ok || now.Exited || now.Started != m.first.Started
}

// current returns the thread that had the CPU in a step with its numbers, or nil if that is not the program's.
func (m *members) current(s *trace.Step) *thread {
	t := m.threads[s.Current]
	switch {
	case s.PID == m.self:
		delete(m.threads, s.Current)
		return nil
	case t == nil && !m.pids[s.PID]:
		return nil
	case t == nil:
		t = newThread(s.Current)
		m.threads[s.Current] = t
	}
	if !t.trail.last().running { // this is the first sight of it
		t.trail.add(move{at: s.Time, cpu: s.CPU, running: true})
	}
	if s.TID != t.tid && s.PID != 0 && s.TID != 0 {
		m.byTID[s.TID] = t
		t.pid = s.PID
		t.tid = s.TID
	}
	return t
}

func (m *members) forked(s *trace.Step) {
	earlier := m.threads[s.Other]
	if earlier != nil { // its exit was lost
		m.remove(earlier)
	}
	if m.current(s) != nil || m.pids[s.PID] {
		t := newThread(s.Other)
		t.rename(s.TaskName())
		m.threads[s.Other] = t
	}
}

// remove forgets a thread that has exited, and with the first of a process also that process's number.
func (m *members) remove(t *thread) {
	delete(m.threads, t.id)
	delete(m.byTID, t.tid)
	if t.tid == t.pid && int(t.pid) != m.first.PID {
		delete(m.pids, t.pid)
	}
}

// A choice says which of the program's threads count.
type choice struct {
	wanted []string
	found  []bool // for each of those, whether such a thread has made a timed wait
}

func newChoice(wanted []string) choice { return choice{wanted, make([]bool, len(wanted))} }

func names(wanted string, t *thread) bool {
	return result.NamesTask(wanted, t.name, int(t.tid))
}

// has reports whether a thread counts. One that is renamed counts while it has a chosen name.
func (c *choice) has(t *thread) bool {
	if t.choiceFor != t.name || t.name == "" {
		t.choiceFor = t.name
		t.chosen = len(c.wanted) == 0 || slices.ContainsFunc(c.wanted, func(wanted string) bool { return names(wanted, t) })
	}
	return t.chosen
}

// note takes a thread that has made a timed wait.
func (c *choice) note(t *thread) {
	for i, wanted := range c.wanted {
		c.found[i] = c.found[i] || names(wanted, t)
	}
}
