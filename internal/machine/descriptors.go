package machine

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/takt/takt/rt"
)

const (
	// These bound the memory of a FileMonitor.
	maxMonitoredProcesses = 256
	maxDescriptor         = 1 << 12
	// Track reads at most maxTracked descriptors of a process, and does so at most maxTracks times.
	maxTracked, maxTracks = 256, 16
)

// The mode of a descriptor's link in /proc says how its file was opened.
const openedToRead, openedToWrite = 0o400, 0o200

func (r Root) descriptorLink(pid int, fd uint64) string {
	return r.Path(fmt.Sprintf("proc/%d/fd/%d", pid, fd))
}

// IsOutput reports whether fd is the standard output or error of the process pid, or a descriptor that it can only write to.
func (r Root) IsOutput(pid int, fd uint64) bool {
	const stdout, stderr = 1, 2
	if fd == stdout || fd == stderr {
		return true
	}
	if fd >= maxDescriptor {
		return false
	}
	info, err := os.Lstat(r.descriptorLink(pid, fd))
	return err == nil && info.Mode()&(openedToRead|openedToWrite) == openedToWrite
}

// A FileMonitor tells what the file descriptors of other processes stood for at an earlier time.
//
// /proc shows only the present, and a number is used again once it has been closed. So a descriptor is known only between two
// readings that agree, and only if its file was not closed in between.
type FileMonitor struct {
	root      Root
	closes    closeCounter
	processes map[int]*trackedProcess
}

type trackedProcess struct {
	descriptors map[uint64]descriptor
	tracks      int
}

// A descriptor is what a file descriptor has stood for since some time.
type descriptor struct {
	openFile
	since       rt.Time
	confirmedAt time.Time // of the last reading that agreed; zero if none has
}

// An openFile is one reading of a descriptor. The zero value is unknown.
type openFile struct {
	name   string
	closes closeCount // only for a path; the name of a pipe or a socket is not used twice
}

// A closeCount changes whenever any process closes one file, which it had opened for writing or else only for reading.
type closeCount struct{ watch, count int }

// MonitorFiles returns a FileMonitor that tracks no process yet.
func (r Root) MonitorFiles() *FileMonitor {
	return &FileMonitor{root: r, processes: map[int]*trackedProcess{}}
}

// Track reads the lowest descriptors of the process pid. It reports false if it has done so too often, or for too many processes.
func (m *FileMonitor) Track(pid int) bool {
	if m.processes[pid] == nil && len(m.processes) < maxMonitoredProcesses {
		m.processes[pid] = &trackedProcess{descriptors: map[uint64]descriptor{}}
	}
	p := m.processes[pid]
	if p == nil || p.tracks == maxTracks {
		return false
	}
	p.tracks++
	dir, err := os.Open(m.root.Path(fmt.Sprintf("proc/%d/fd", pid)))
	if err != nil {
		return true
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxTracked) // on an error there are fewer
	for _, name := range names {
		m.FileAt(pid, uint64(parseCount(name)), 0)
	}
	return true
}

// Forget stops tracking the process pid.
func (m *FileMonitor) Forget(pid int) { delete(m.processes, pid) }

// ForgetDescriptor makes the descriptor fd of the process pid unknown until its next reading.
// Call it when the process redirects fd: it can restore fd before that reading, and close no file.
func (m *FileMonitor) ForgetDescriptor(pid int, fd uint64) {
	if p := m.processes[pid]; p != nil {
		delete(p.descriptors, fd)
	}
}

// FileAt returns what the descriptor fd of the tracked process pid stood for at the time at, such as a path or "pipe:[1234]".
// It returns "" if that is unknown.
func (m *FileMonitor) FileAt(pid int, fd uint64, at rt.Time) string {
	if m.processes[pid] == nil || fd >= maxDescriptor {
		return ""
	}
	descriptors := m.processes[pid].descriptors
	d := descriptors[fd]
	now := m.read(pid, fd)
	switch {
	case now == d.openFile:
		d.confirmedAt = time.Now()
	case !m.keptToTheEnd(pid, d):
		d = descriptor{openFile: now, since: rt.Now()}
	}
	descriptors[fd] = d
	if at < d.since {
		return ""
	}
	return d.name
}

// keptToTheEnd reports whether the process pid has exited, and is taken to have used d until then.
// For a path, the file must have been written since the last reading.
func (m *FileMonitor) keptToTheEnd(pid int, d descriptor) bool {
	process, ok := m.root.Process(pid)
	if (ok && !process.Exited) || d.confirmedAt.IsZero() {
		return false
	}
	if !strings.HasPrefix(d.name, "/") {
		return true
	}
	info, err := os.Stat(d.name)
	return err == nil && info.ModTime().After(d.confirmedAt)
}

func (m *FileMonitor) read(pid int, fd uint64) openFile {
	link := m.root.descriptorLink(pid, fd)
	name, _ := os.Readlink(link) // on an error it is ""
	file := openFile{name: strings.ToValidUTF8(name, "\uFFFD")}
	if !strings.HasPrefix(name, "/") {
		return file
	}
	info, err := os.Lstat(link)
	if err != nil {
		return openFile{}
	}
	var ok bool
	file.closes, ok = m.closes.of(link, info.Mode()&openedToWrite != 0)
	if !ok {
		return openFile{}
	}
	return file
}

// Maintain must be called a few times a second, or the kernel's queue of closes may overflow and make every path unknown.
func (m *FileMonitor) Maintain() { m.closes.readEvents() }

// Close frees what m holds in the kernel.
func (m *FileMonitor) Close() error { return m.closes.close() }
