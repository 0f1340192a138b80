package analysis

import (
	"regexp"
	"slices"
	"strings"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/symbols"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
)

// This file names the functions and files of the tasks in a chain.

// maxProfiles bounds the memory.
const maxProfiles = 256

// fileCalls are the functions of the C library whose first argument is a file descriptor.
var fileCalls = []string{
	"read", "readv", "pread", "pread64", "write", "writev", "pwrite", "pwrite64", "fsync", "fdatasync", "sync_file_range",
	"ftruncate", "ftruncate64", "fallocate", "fallocate64", "flock", "ioctl", "tcdrain",
	"recv", "recvfrom", "recvmsg", "send", "sendto", "sendmsg", "connect",
}

const anyCall = "a system call"

// anyCallFunction matches the functions through which the C library and Go make any system call.
var anyCallFunction = regexp.MustCompile(`^syscall$|syscall[a-z/]*\.(Raw)?Syscall6?$`)

// programs knows the symbols and the open files of processes.
type programs struct {
	symbols  *symbols.Namer
	files    *machine.FileMonitor
	mappings []mapping          // the latest, oldest first
	profiles map[int32]*profile // by task
}

func newPrograms(root machine.Root) programs {
	return programs{symbols: symbols.New(root), files: root.MonitorFiles(), profiles: map[int32]*profile{}}
}

// TrackProcess reads what is needed to name the functions and files of the process pid, even after it has exited.
func (a *Analysis) TrackProcess(pid int32) {
	if a.programs.files.Track(int(pid)) {
		a.programs.symbols.Track(int(pid))
	}
}

// ForgetProcess is for a process that has begun another program, or whose number another has taken.
func (a *Analysis) ForgetProcess(pid int32) {
	a.programs.symbols.Forget(int(pid))
	a.programs.files.Forget(int(pid))
}

// ForgetDescriptor is for a file descriptor fd that the process pid has redirected.
func (a *Analysis) ForgetDescriptor(pid int32, fd uint64) {
	a.programs.files.ForgetDescriptor(int(pid), fd)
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
			files[operand] = p.files.FileAt(int(pid), operand, rt.Time(at))
		}
		l.places = append(l.places, location{Place: p.symbols.Locate(int(pid), address), address: address, operandFile: files[operand]})
	}
	for _, s := range slices.Concat(link.Samples, link.UsualSamples) {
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
			c := code{function: plainName(place.Name()), file: place.openFile(), binary: place.File()}
			if c.function != "" && place.Function() == "" {
				c.address = place.address
			}
			samples = append(samples, c)
		}
		p.profileOf(l.Task.TID).name(l.Link, samples[:len(l.Samples)], samples[len(l.Samples):])
	default:
		place := l.places[0]
		l.Function = plainName(place.Function())
		l.File = place.openFile()
		// The first argument of just any system call is taken for a descriptor only if both its file and the wait are on a disk.
		if l.Function == anyCall && l.OnDisk && isRegular(place.operandFile) {
			l.File = place.operandFile
		}
	}
}

// isRegular reports whether name, that of an open file, is not a device, a pipe or a socket.
func isRegular(name string) bool {
	return strings.HasPrefix(name, "/") && !strings.HasPrefix(name, "/dev/")
}

// plainName returns function, or anyCall for one that makes system calls of every kind.
func plainName(function string) string {
	if anyCallFunction.MatchString(function) {
		return anyCall
	}
	return function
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
