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

// This file names the functions in which the tasks of a [cause.Chain] ran or waited, and the open files that they used.

// maxProfiles bounds the number of tasks that have a [profile]. When it is reached, all profiles are dropped.
const maxProfiles = 256

// fileCalls are the functions of the C library whose first argument is a file descriptor.
var fileCalls = []string{
	"read", "readv", "pread", "pread64", "write", "writev", "pwrite", "pwrite64", "fsync", "fdatasync", "sync_file_range",
	"ftruncate", "ftruncate64", "fallocate", "fallocate64", "flock", "ioctl", "tcdrain",
	"recv", "recvfrom", "recvmsg", "send", "sendto", "sendmsg", "connect",
}

// anyCall replaces the name of a generic system call wrapper, which would tell the user nothing.
const anyCall = "a system call"

// anyCallFunction matches the functions through which the C library and Go make any system call.
var anyCallFunction = regexp.MustCompile(`^syscall$|syscall[a-z/]*\.(Raw)?Syscall6?$`)

// programs tracks the symbols and the open files of processes.
type programs struct {
	symbols  *symbols.Namer
	files    *machine.FileMonitor
	mappings []mapping          // the latest mappings, oldest first
	profiles map[int32]*profile // by TID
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

// ForgetProcess drops the symbols and files of the process pid. Call it when the process has called exec, or its PID was reused.
func (a *Analysis) ForgetProcess(pid int32) {
	a.programs.symbols.Forget(int(pid))
	a.programs.files.Forget(int(pid))
}

// ForgetDescriptor drops the file name of the descriptor fd in the process pid. Call it when the process closes or replaces fd.
func (a *Analysis) ForgetDescriptor(pid int32, fd uint64) {
	a.programs.files.ForgetDescriptor(int(pid), fd)
}

// A mapping is code that a process has mapped during the watch, as by dlopen.
type mapping struct {
	pid      int32
	from, to uint64 // the address range; to is exclusive
	at       int64  // when the code was mapped
}

// NoteMapping records that the process pid mapped length bytes of code at address, at the time at.
func (a *Analysis) NoteMapping(pid int32, address, length uint64, at int64) {
	const maxMappings = 1024
	p := &a.programs
	p.symbols.Invalidate(int(pid), address, address+length)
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

// locate returns link with the locations of its samples or of its wait. Call it promptly, while the process still has the same
// mappings and open files.
func (p *programs) locate(link *cause.Link) locatedLink {
	l := locatedLink{Link: link}
	files := map[uint64]string{}
	add := func(pid int32, address, syscallArg uint64, at int64) {
		if p.isReplaced(pid, address, at) {
			l.locations = append(l.locations, location{})
			return
		}
		if _, ok := files[syscallArg]; !ok {
			files[syscallArg] = p.files.FileAt(int(pid), syscallArg, rt.Time(at))
		}
		l.locations = append(l.locations, location{Place: p.symbols.Locate(int(pid), address), address: address, argFile: files[syscallArg]})
	}
	for _, s := range slices.Concat(link.Samples, link.UsualSamples) {
		add(s.PID, s.IP, s.SyscallArg, s.Time)
	}
	if link.State != result.LinkRan && link.Site.IP != 0 && link.Task.PID != 0 {
		add(link.Task.PID, link.Site.IP-1, link.SyscallArg, link.From) // IP is past the system call
	}
	return l
}

// A location is an address at which a task ran or waited.
type location struct {
	symbols.Place
	address uint64
	argFile string // the open file that the system call's first argument refers to, if the argument is a descriptor
}

// openFile returns the open file that the call at l operates on, or "" if l is not in one of fileCalls.
func (l location) openFile() string {
	if slices.Contains(fileCalls, l.Function()) {
		return l.argFile
	}
	return ""
}

// nameLink sets l.Function and l.File from l's locations.
func (p *programs) nameLink(l locatedLink) {
	switch {
	case len(l.locations) == 0:
	case l.State == result.LinkRan:
		var samples []codePlace
		for _, place := range l.locations {
			c := codePlace{function: plainName(place.Name()), file: place.openFile(), binary: place.File()}
			if c.function != "" && place.Function() == "" {
				c.address = place.address
			}
			samples = append(samples, c)
		}
		p.profileOf(l.Task.TID).nameLink(l.Link, samples[:len(l.Samples)], samples[len(l.Samples):])
	default:
		place := l.locations[0]
		l.Function = plainName(place.Function())
		l.File = place.openFile()
		// The first argument of an unknown system call may not be a descriptor. Trust it only if it names a regular file, and the
		// wait was for a disk. Never trust 0, which is more often a null pointer or no argument at all than standard input.
		if l.Function == anyCall && l.WaitedForIO && l.SyscallArg != 0 && isRegular(place.argFile) {
			l.File = place.argFile
		}
	}
}

// isRegular reports whether the open file with the given name is a regular file, and not a device, a pipe or a socket.
func isRegular(name string) bool {
	return strings.HasPrefix(name, "/") && !strings.HasPrefix(name, "/dev/")
}

// plainName returns anyCall if function is a generic system call wrapper, and otherwise function.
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

// isUndecided reports whether later samples may still change the function to which the work of the long cycle s is attributed.
func (p *programs) isUndecided(s *cause.Spike) bool {
	link := &s.Work.Links[0]
	profile := p.profiles[link.Task.TID]
	return profile != nil && profile.isUndecided(link)
}
