package machine

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/takt/takt/rt"
)

const (
	// MaxDescriptor bounds the memory of a FileMonitor, which tracks only the descriptors below it.
	MaxDescriptor = 1 << 12
	// maxMonitoredProcesses is the maximum number of processes that a FileMonitor tracks.
	maxMonitoredProcesses = 256
	// Track scans a process at most maxScans times, and reads at most maxDescriptorsPerScan descriptors each time.
	maxScans, maxDescriptorsPerScan = 16, 256
)

// These permission bits of a descriptor's link in /proc say how its file was opened.
const openedToRead, openedToWrite = 0o400, 0o200

func (r Root) descriptorLink(pid int, fd uint64) string {
	return r.Path(fmt.Sprintf("proc/%d/fd/%d", pid, fd))
}

// IsOutput reports whether fd is the standard output or error of the process pid, or a descriptor that is open only for writing.
func (r Root) IsOutput(pid int, fd uint64) bool {
	const stdout, stderr = 1, 2
	if fd == stdout || fd == stderr {
		return true
	}
	if fd >= MaxDescriptor {
		return false
	}
	info, err := os.Lstat(r.descriptorLink(pid, fd))
	return err == nil && info.Mode()&(openedToRead|openedToWrite) == openedToWrite
}

// A FileMonitor tells which file a descriptor of another process referred to at an earlier time.
//
// /proc shows only the present, and the kernel reuses the number of a closed descriptor. So the file of a descriptor is known only
// between two readings of /proc that agree, and only if there was no close in between. inotify and ForgetDescriptor both report
// closes, since neither sees them all.
type FileMonitor struct {
	root      Root
	closes    closeCounter
	processes map[int]*trackedProcess // the tracked processes, by PID
}

type trackedProcess struct {
	descriptors map[uint64]descriptor // what is known of each descriptor, by number
	scans       int                   // how many times Track has read the process's descriptors
}

// A descriptor records which file a file descriptor refers to, and since when.
type descriptor struct {
	openFile
	since       rt.Time   // the monotonic time of the first reading that showed this openFile
	confirmedAt time.Time // the wall-clock time of the last later reading that agreed; zero if there was none
}

// An openFile is the result of one reading of a descriptor in /proc. The zero value means that the file is unknown.
type openFile struct {
	name   string     // the target of the descriptor's link: a path, or a name such as "pipe:[1234]"
	closes closeCount // set only for a path, because the name of a pipe or a socket is never reused
}

// A closeCount tells whether a file was closed between two readings. watch is the file's inotify watch descriptor. count is how many
// times any process has closed the file: it counts either the writers or the readers, as [closeCounter.of] says.
type closeCount struct{ watch, count int }

// MonitorFiles returns a FileMonitor that tracks no process yet.
func (r Root) MonitorFiles() *FileMonitor {
	return &FileMonitor{root: r, processes: map[int]*trackedProcess{}}
}

// Track starts to track the process pid if necessary, and reads its lowest-numbered descriptors. It returns false, and reads
// nothing, if it has read that process maxScans times already, or if too many processes are tracked.
func (m *FileMonitor) Track(pid int) bool {
	if m.processes[pid] == nil && len(m.processes) < maxMonitoredProcesses {
		m.processes[pid] = &trackedProcess{descriptors: map[uint64]descriptor{}}
	}
	p := m.processes[pid]
	if p == nil || p.scans == maxScans {
		return false
	}
	p.scans++
	dir, err := os.Open(m.root.Path(fmt.Sprintf("proc/%d/fd", pid)))
	if err != nil {
		return true
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxDescriptorsPerScan) // an error only shortens the list
	for _, name := range names {
		m.FileAt(pid, uint64(parseCount(name)), 0)
	}
	return true
}

// Forget stops tracking the process pid.
func (m *FileMonitor) Forget(pid int) { delete(m.processes, pid) }

// ForgetDescriptor makes the descriptor fd of the process pid unknown until its next reading. Call it when the process closes or
// replaces fd. If it keeps a duplicate and later restores fd from that, the readings agree and inotify sees no close.
func (m *FileMonitor) ForgetDescriptor(pid int, fd uint64) {
	p := m.processes[pid]
	if p != nil {
		delete(p.descriptors, fd)
	}
}

// FileAt returns the name of the file to which descriptor fd of the tracked process pid referred at the monotonic time at. The name
// is a path, or one such as "pipe:[1234]". FileAt returns "" if the file is unknown. Each call takes a new reading.
func (m *FileMonitor) FileAt(pid int, fd uint64, at rt.Time) string {
	if m.processes[pid] == nil || fd >= MaxDescriptor {
		return ""
	}
	descriptors := m.processes[pid].descriptors
	d := descriptors[fd]
	now := m.read(pid, fd)
	switch {
	case now == d.openFile:
		d.confirmedAt = time.Now()
	case !m.keptUntilExit(pid, d):
		d = descriptor{openFile: now, since: rt.Now()}
	}
	descriptors[fd] = d
	if at < d.since {
		return ""
	}
	return d.name
}

// keptUntilExit reports whether the process pid has exited, and can be assumed to have kept d open until then. That needs a reading
// that confirmed d and, for a path, that the file was modified after that reading.
func (m *FileMonitor) keptUntilExit(pid int, d descriptor) bool {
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

// read takes a reading of descriptor fd of the process pid.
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

// Maintain reads the queued inotify events. Call it a few times a second, or the kernel's queue may overflow, which makes every path
// unknown.
func (m *FileMonitor) Maintain() { m.closes.readEvents() }

// Close closes m's inotify descriptor.
func (m *FileMonitor) Close() error { return m.closes.close() }
