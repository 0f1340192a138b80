// Package symbols finds the function names for user-space addresses in other processes. The calling goroutine only reads /proc and
// opens files. The slow step, loading a file's ELF symbols, runs in the background.
package symbols

import (
	"slices"
	"time"

	"github.com/takt/takt/internal/machine"
)

const (
	maxProcesses = 64                     // the maximum number of processes whose maps (/proc/PID/maps) are cached
	minMapsAge   = 100 * time.Millisecond // cached maps younger than this are not read again yet
	maxMapsAge   = time.Second            // cached maps older than this are read again before they are used
)

// A Namer turns an address in a process into a [Place], which gives the function's name. Only one goroutine may use a Namer.
type Namer struct {
	root      machine.Root
	now       func() time.Time
	processes map[int]*process // keyed by PID
	files     *fileCache
	uses      uint64 // a counter that rises at each use of a process, to find the least recently used
}

// A process holds the cached maps of one PID.
type process struct {
	mappings []mapping // the executable mappings, sorted by address
	readAt   time.Time // when reading them was last attempted; zero forces a new read
	lastUse  uint64    // the value of Namer.uses when the process was last used
}

// New returns a Namer for the processes in root's /proc. An empty root is the host.
func New(root machine.Root) *Namer {
	return &Namer{root: root, now: time.Now, processes: map[int]*process{}, files: newFileCache()}
}

// Track reads the maps of pid and opens its executable files, so that its addresses can be named after it has exited.
// It does nothing if the maps were read in the last 100 ms.
func (n *Namer) Track(pid int) { n.refresh(pid, n.process(pid), minMapsAge) }

// Forget drops the maps of pid. Call it after an exec, or when the PID is reused. Places already returned stay valid.
func (n *Namer) Forget(pid int) { delete(n.processes, pid) }

// Invalidate drops the cached mappings of the process pid that overlap the address range [from, to). Call it when other code has been
// mapped there.
func (n *Namer) Invalidate(pid int, from, to uint64) {
	p := n.processes[pid]
	if p != nil {
		p.mappings = slices.DeleteFunc(p.mappings, func(m mapping) bool { return m.start < to && from < m.end })
		p.readAt = time.Time{}
	}
}

// Locate returns the place of address in the process pid, and starts to load the symbols of its file.
// It returns the zero Place if address is unknown or in anonymous memory.
func (n *Namer) Locate(pid int, address uint64) Place {
	p := n.process(pid)
	n.refresh(pid, p, maxMapsAge)
	m := findMapping(p.mappings, address)
	if m == nil {
		n.refresh(pid, p, minMapsAge)
		m = findMapping(p.mappings, address)
	}
	switch {
	case m == nil:
		return Place{}
	case m.path == vdso:
		return Place{base: vdso}
	case !m.hasFile():
		return Place{}
	}
	f := n.file(pid, m)
	if f == nil {
		return Place{base: m.base}
	}
	n.files.load(f)
	return Place{file: f, base: m.base, offset: address - m.start + m.offset}
}

// Wait returns when the symbols of all files that Locate started to load are loaded, or after timeout.
func (n *Namer) Wait(timeout time.Duration) { n.files.wait(timeout) }

// Close closes all files. Places that are ready keep their names; unfinished loads may fail.
func (n *Namer) Close() error {
	clear(n.processes)
	return n.files.close()
}

// process returns the entry for pid, and creates it if needed. If the cache is full, it first drops the least recently used entry.
func (n *Namer) process(pid int) *process {
	p := n.processes[pid]
	if p == nil {
		if len(n.processes) >= maxProcesses {
			n.forgetOldest()
		}
		p = &process{}
		n.processes[pid] = p
	}
	n.uses++
	p.lastUse = n.uses
	return p
}

func (n *Namer) forgetOldest() {
	oldest, lastUse := 0, n.uses+1
	for pid, p := range n.processes {
		if p.lastUse < lastUse {
			oldest, lastUse = pid, p.lastUse
		}
	}
	n.Forget(oldest)
}

// refresh reads the maps of pid into p and opens their files, unless p's maps are younger than age.
// A process that has exited keeps its last maps.
func (n *Namer) refresh(pid int, p *process, age time.Duration) {
	now := n.now()
	if !p.readAt.IsZero() && now.Sub(p.readAt) < age {
		return
	}
	p.readAt = now
	mappings, ok := readMaps(n.root, pid)
	if !ok {
		return
	}
	isNew := p.mappings == nil
	p.mappings = mappings
	// Opening more than maxFiles would evict the first file, which is usually the program itself. Locate opens the rest on demand.
	for i, opened := 0, 0; i < len(mappings) && opened < maxFiles; i++ {
		m := &mappings[i]
		if !m.hasFile() {
			continue
		}
		if isNew {
			n.files.dropIfRewritten(m.id)
		}
		n.file(pid, m)
		opened++
	}
}

// file returns the open file behind the mapping m of pid, or nil. After a failure it does not try again until the maps are reread.
func (n *Namer) file(pid int, m *mapping) *file {
	f := n.files.get(m.id)
	if f != nil || m.unreadable {
		return f
	}
	handle, info := openMapped(n.root, pid, m)
	if handle == nil {
		m.unreadable = true
		return nil
	}
	return n.files.add(m.id, handle, info)
}
