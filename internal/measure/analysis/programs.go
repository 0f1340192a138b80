package analysis

import (
	"slices"
	"strings"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/symbols"
	"github.com/takt/takt/internal/result"
)

// This file names the functions and files of the tasks in a chain.

// These bound the memory.
const maxProfiles, maxProcesses = 256, 256

// fileCalls are the functions of the C library whose first argument is a file descriptor.
var fileCalls = []string{
	"read", "readv", "pread", "pread64", "write", "writev", "pwrite", "pwrite64", "fsync", "fdatasync", "sync_file_range",
	"ftruncate", "ftruncate64", "fallocate", "fallocate64", "flock", "ioctl", "tcdrain",
	"recv", "recvfrom", "recvmsg", "send", "sendto", "sendmsg", "connect",
}

// programs knows the symbols and the open files of processes.
type programs struct {
	root     machine.Root
	symbols  *symbols.Namer
	files    map[int32]map[uint64]openFile // by process and descriptor
	mappings []mapping                     // the latest, oldest first
	profiles map[int32]*profile            // by task
}

// An openFile is what a descriptor stood for when it was last looked at.
type openFile struct {
	name      string
	confirmed bool // it was the same the time before
}

func newPrograms(root machine.Root) programs {
	return programs{root: root, symbols: symbols.New(root), files: map[int32]map[uint64]openFile{}, profiles: map[int32]*profile{}}
}

// TrackProcess reads what is needed to name the functions and files of the process pid, even after it has exited.
func (a *Analysis) TrackProcess(pid int32) {
	p := &a.programs
	if p.files[pid] != nil || len(p.files) >= maxProcesses {
		return
	}
	p.symbols.Track(int(pid))
	p.files[pid] = map[uint64]openFile{}
	for _, fd := range p.root.Descriptors(int(pid)) {
		p.fileOf(pid, uint64(fd))
	}
}

// ForgetProcess is for a process that has begun another program, or whose number another has taken.
func (a *Analysis) ForgetProcess(pid int32) {
	a.programs.symbols.Forget(int(pid))
	delete(a.programs.files, pid)
}

// A mapping is code that a process has mapped during the watch, as by dlopen.
type mapping struct {
	pid      int32
	from, to uint64
	at       int64
}

// NoteMapping takes length bytes of code that the process pid mapped at address, at the time at.
func (a *Analysis) NoteMapping(pid int32, address, length uint64, at int64) {
	const maxMappings = 1024
	p := &a.programs
	p.symbols.Outdate(int(pid), address, address+length)
	if len(p.mappings) == maxMappings {
		p.mappings = slices.Delete(p.mappings, 0, maxMappings/2)
	}
	p.mappings = append(p.mappings, mapping{pid: pid, from: address, to: address + length, at: at})
}

// isReplaced reports whether the process pid has mapped other code at address since the time at.
func (p *programs) isReplaced(pid int32, address uint64, at int64) bool {
	for _, m := range slices.Backward(p.mappings) {
		if m.at < at {
			break
		}
		if m.pid == pid && address >= m.from && address < m.to {
			return true
		}
	}
	return false
}

// fileOf returns the file that the descriptor fd of the process pid stood for since the last call, or "".
// A descriptor is looked at some time after the wait, so one that has changed says nothing.
func (p *programs) fileOf(pid int32, fd uint64) string {
	const maxDescriptor = 1 << 12
	known := p.files[pid]
	if known == nil || fd >= maxDescriptor {
		return ""
	}
	last := known[fd]
	name := p.root.OpenFile(int(pid), int(fd))
	if name == "" {
		process, ok := p.root.Process(int(pid))
		if last.confirmed && (!ok || process.Exited) {
			return last.name
		}
	}
	known[fd] = openFile{name: name, confirmed: name == last.name}
	if name != last.name {
		return ""
	}
	return name
}

// locate finds the places of link, while its process still has the same mappings and files.
func (p *programs) locate(link *cause.Link) locatedLink {
	l := locatedLink{Link: link}
	files := map[uint64]string{}
	add := func(pid int32, address, operand uint64, at int64) {
		if p.isReplaced(pid, address, at) {
			l.places = append(l.places, location{})
			return
		}
		if _, ok := files[operand]; !ok {
			files[operand] = p.fileOf(pid, operand)
		}
		l.places = append(l.places, location{Place: p.symbols.Locate(int(pid), address), address: address, operandFile: files[operand]})
	}
	for _, s := range link.Samples {
		add(s.PID, s.IP, s.Operand, s.Time)
	}
	if link.State != result.LinkRan && link.Site.IP != 0 && link.Task.PID != 0 {
		add(link.Task.PID, link.Site.IP-1, link.Operand, link.From) // IP is past the system call
	}
	return l
}

// A location is an address at which a task ran or waited.
type location struct {
	symbols.Place
	address     uint64
	operandFile string // what the first argument stands for, if that is a file descriptor
}

// openFile returns the file of the call at l, or "" if it is no call on a file.
func (l location) openFile() string {
	if slices.Contains(fileCalls, l.Function()) {
		return l.operandFile
	}
	return ""
}

// name sets the Function and the File of l.
func (p *programs) name(l locatedLink) {
	switch {
	case len(l.places) == 0:
	case l.State == result.LinkRan:
		var samples []code
		for _, place := range l.places {
			c := code{function: place.Name(), file: place.openFile(), binary: place.File()}
			if c.function != "" && place.Function() == "" {
				c.address = place.address
			}
			samples = append(samples, c)
		}
		p.profileOf(l.Task.TID).name(l.Link, samples)
	default:
		l.Function = l.places[0].Function()
		l.File = l.places[0].openFile()
		if l.Interruptible && strings.HasPrefix(l.File, "/") && !strings.HasPrefix(l.File, "/dev/") {
			l.File = "" // the descriptor may have stood for something else meanwhile
		}
	}
}

func (p *programs) profileOf(tid int32) *profile {
	if p.profiles[tid] == nil {
		if len(p.profiles) >= maxProfiles {
			clear(p.profiles)
		}
		p.profiles[tid] = new(profile)
	}
	return p.profiles[tid]
}

// isUndecided reports whether the function in which the thread of s ran may still be named.
func (p *programs) isUndecided(s *cause.Spike) bool {
	link := &s.Work.Links[0]
	profile := p.profiles[link.Task.TID]
	return profile != nil && profile.isUndecided(link)
}
