package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/rt"
)

// plantedName is the name of a [planter]'s thread, and so the culprit that jitter should report.
const plantedName = "planted"

// A span is an interval of the wall clock, in ns.
type span struct{ From, To int64 }

func (s span) overlap(other span) int64 { return max(0, min(s.To, other.To)-max(s.From, other.From)) }

// A planter injects a known cause of latency on the measured CPU, from a process of its own. It repeats one action, such as a spin or a
// long system call, and logs when each began and ended. The suites compare jitter's spikes with that log.
type planter struct {
	priority int           // the SCHED_FIFO priority; 0 means SCHED_OTHER
	pause    time.Duration // the sleep between two actions
	// prepare sets up what the action needs, and returns the action.
	prepare func() (action func() error, err error)
}

// planters holds every planter, by the name of its [role]. The pauses are not multiples of the measured loop's period, so that
// actions begin at every phase of that period.
var planters = map[string]planter{
	"poll":     {pause: 7130 * time.Microsecond, prepare: longPoll},
	"rare":     {priority: 90, pause: time.Second, prepare: spinFor(200 * time.Microsecond)},
	"burst":    {priority: 90, pause: 41130 * time.Microsecond, prepare: spinFor(3 * time.Millisecond)},
	"fifo hog": {priority: 10, prepare: spinFor(10 * time.Millisecond)},
	"hog":      {prepare: spinFor(10 * time.Millisecond)},
	"mmap":     {prepare: mapAndUnmap},
	"udp":      {prepare: sendToSelf},
	"disk":     {prepare: writeDirectly},
	"flood":    {priority: 90, pause: 15 * time.Microsecond, prepare: spinFor(65 * time.Microsecond)},

	"gaps of 20µs":  {priority: 90, pause: 1130 * time.Microsecond, prepare: spinUnpreempted(20 * time.Microsecond)},
	"gaps of 100µs": {priority: 90, pause: 1130 * time.Microsecond, prepare: spinUnpreempted(100 * time.Microsecond)},
	"gaps of 1ms":   {priority: 90, pause: 3130 * time.Microsecond, prepare: spinUnpreempted(time.Millisecond)},
	"1ms at 5Hz":    {priority: 90, pause: 199030 * time.Microsecond, prepare: spinUnpreempted(time.Millisecond)},
	"90ms in 100ms": {priority: 90, pause: 10130 * time.Microsecond, prepare: spinUnpreempted(90 * time.Millisecond)},
}

func init() {
	for name, p := range planters {
		registerRole(name, p.plant)
	}
}

// plant repeats the action for d, and returns the start and end of each repetition.
func (p planter) plant(d time.Duration) ([]span, error) {
	action, err := p.prepare()
	if err != nil {
		return nil, err
	}
	if err := pinToMeasuredCPU(plantedName, p.priority); err != nil {
		return nil, err
	}
	actions := make([]span, 0, 1<<18) // large enough that a short run causes no garbage collection
	pause := unix.NsecToTimespec(p.pause.Nanoseconds())
	for begin := time.Now(); time.Since(begin) < d; {
		from := time.Now().UnixNano()
		if err := action(); err != nil {
			return nil, err
		}
		actions = append(actions, span{from, time.Now().UnixNano()})
		if p.pause > 0 {
			_ = unix.Nanosleep(&pause, nil) // a signal only shortens one pause
		}
	}
	if err := unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_NORMAL}, 0); err != nil {
		return nil, err
	}
	return actions, nil
}

// pinToMeasuredCPU locks the calling goroutine to its thread, renames the thread to name, and pins it to the measured CPU. The thread
// runs under SCHED_FIFO at fifoPriority, unless fifoPriority is 0.
func pinToMeasuredCPU(name string, fifoPriority int) error {
	cpus, err := rt.InheritedCPUs()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	if err := os.WriteFile("/proc/thread-self/comm", []byte(name), 0); err != nil {
		return err
	}
	var measured unix.CPUSet
	measured.Set(cpus[len(cpus)-1])
	if err := unix.SchedSetaffinity(0, &measured); err != nil || fifoPriority == 0 {
		return err
	}
	return unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: uint32(fifoPriority)}, 0)
}

// spinFor prepares an action that spins for d.
func spinFor(d time.Duration) func() (func() error, error) {
	spin := func() error {
		for begin := time.Now(); time.Since(begin) < d; {
			sink.Add(1)
		}
		return nil
	}
	return func() (func() error, error) { return spin, nil }
}

// spinUnpreempted prepares an action that spins for d without a break. The Go runtime sometimes preempts spinFor, which would split a
// planted delay in two. So this action blocks SIGURG, the runtime's preemption signal, and calls nothing that could yield.
func spinUnpreempted(d time.Duration) func() (func() error, error) {
	var preempt unix.Sigset_t
	preempt.Val[0] = 1 << (unix.SIGURG - 1)
	spin := func() error {
		if err := unix.PthreadSigmask(unix.SIG_BLOCK, &preempt, nil); err != nil {
			return err
		}
		var now unix.Timespec
		for end := int64(0); end == 0 || now.Nano() < end; {
			_, _, errno := unix.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&now)), 0)
			if errno != 0 {
				return errno
			}
			if end == 0 {
				end = now.Nano() + d.Nanoseconds()
			}
		}
		return nil
	}
	return func() (func() error, error) { return spin, nil }
}

// longPoll prepares a long poll(2), a system call that has no preemption point.
func longPoll() (func() error, error) {
	const descriptors = 19_900 // poll accepts no more than RLIMIT_NOFILE, which may be as low as 20,000
	var fds []unix.PollFd
	for range descriptors {
		fd, err := unix.Eventfd(0, 0)
		if err != nil {
			return nil, err
		}
		fds = append(fds, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	return func() error {
		_, err := unix.Ppoll(fds, &unix.Timespec{Nsec: 1}, nil)
		if err == unix.EINTR {
			return nil
		}
		return err
	}, nil
}

// mapAndUnmap prepares an action that maps 64 MiB of memory, faults it in, and unmaps it.
func mapAndUnmap() (func() error, error) {
	const size = 64 << 20 // bytes
	return func() error {
		memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE)
		if err != nil {
			return err
		}
		return unix.Munmap(memory)
	}, nil
}

// sendToSelf prepares an action in which a loopback socket sends datagrams to itself. Nothing reads them, so the kernel drops them
// once the receive buffer is full.
func sendToSelf() (func() error, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		return nil, err
	}
	self, err := unix.Getsockname(fd)
	datagram := make([]byte, 60_000)
	return func() error {
		for range 100 {
			if err := unix.Sendto(fd, datagram, 0, self); err != nil {
				return err
			}
		}
		return nil
	}, err
}

// writeDirectly prepares an action that rewrites an unnamed file in this program's directory, with O_DIRECT.
func writeDirectly() (func() error, error) {
	const size = 1 << 20 // bytes
	fd, err := unix.Open(filepath.Dir(os.Args[0]), unix.O_TMPFILE|unix.O_WRONLY|unix.O_DIRECT, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening a file for direct writes: %w", err)
	}
	aligned, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE)
	return func() error {
		_, err := unix.Pwrite(fd, aligned, 0)
		return err
	}, err
}
