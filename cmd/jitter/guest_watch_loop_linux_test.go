package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/guest"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// This file is the program that the guest's tests watch. It waits by system calls of its own, and counts its wake-ups.

const (
	guestWatchPeriod = 10 * time.Millisecond
	// guestWatchVariable holds the directory through which a test and its program talk.
	guestWatchVariable = "TAKT_TEST_WATCHED_IN"
)

// A guestWatchLoop is one thread of the program.
type guestWatchLoop struct {
	Way      string // sleep, timerfd, futex, or early: a long timeout that never runs out
	Clock    int32
	Priority uint32 // if set, it runs on CPU 3 under SCHED_FIFO

	TID     int
	Wakeups jitter.Count
	Span    time.Duration // from before its first wait until after its last
}

func (l *guestWatchLoop) name() string { return fmt.Sprintf("%s-%d", l.Way, l.Clock) }

// guestWatchLoops watches the loops while meanwhile runs. It fills in each TID, Wakeups and Span.
func guestWatchLoops(t *testing.T, loops []guestWatchLoop, meanwhile func()) jitter.Result {
	t.Helper()
	dir := t.TempDir()
	t.Setenv(guestWatchVariable, dir)
	plan := filepath.Join(dir, "loops")
	testenv.Check(t, os.WriteFile(plan, testenv.Must(json.Marshal(loops)), 0o600))
	run := guestWatchStart(t, "--thread", "cycle", "--", testenv.Must(os.Executable()), "--test.run=^TestProgramForGuestWatch$")
	guest.Await(t, "the loops", func() bool { return strings.Contains(run.Stdout(), "looping") })
	meanwhile()
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "stop"), nil, 0o600))
	result := run.expect(jitter.Pass)
	testenv.Check(t, json.Unmarshal([]byte(guest.Read(t, plan)), &loops))
	return result
}

// TestProgramForGuestWatch is no test, but that program.
func TestProgramForGuestWatch(t *testing.T) {
	dir := os.Getenv(guestWatchVariable)
	if dir == "" {
		return
	}
	plan := filepath.Join(dir, "loops")
	var loops []guestWatchLoop
	testenv.Check(t, json.Unmarshal([]byte(guest.Read(t, plan)), &loops))
	// A loop never gives up its P, so it must have one of its own, and the world cannot be stopped.
	debug.SetGCPercent(-1)
	runtime.GOMAXPROCS(len(loops) + 2)
	var shared guestWatchShared
	for i := range loops {
		go loops[i].run(t, &shared)
	}
	cueUntil := func(done func() bool) {
		for ; !done(); time.Sleep(3 * guestWatchPeriod) {
			_, _, _ = unix.Syscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&shared.cue)), guestWatchFutexWake, 1)
		}
	}
	cueUntil(func() bool { return int(shared.begun.Load()) == len(loops) })
	fmt.Println("looping")
	cueUntil(func() bool {
		_, err := os.Stat(filepath.Join(dir, "stop"))
		return err == nil
	})
	shared.stop.Store(true)
	cueUntil(func() bool { return int(shared.ended.Load()) == len(loops) })
	testenv.Check(t, os.WriteFile(plan, testenv.Must(json.Marshal(loops)), 0o600))
}

// guestWatchShared is what the program's threads have in common.
type guestWatchShared struct {
	begun atomic.Int32 // loops that have made a few cycles
	ended atomic.Int32
	stop  atomic.Bool
	cue   atomic.Uint32 // the futex that ends the early waits
}

// The operations on a futex, as in linux/futex.h.
const (
	guestWatchFutexWake     = 1
	guestWatchFutexWait     = 9 // FUTEX_WAIT_BITSET, whose timeout is absolute
	guestWatchFutexRealtime = 256
)

// A guestWatchCall is a system call that waits.
type guestWatchCall struct {
	number   uintptr
	args     [6]uintptr
	expected unix.Errno    // as good as success
	ahead    time.Duration // the least by which until lies ahead
	since    int64         // when it was prepared

	// The arguments point to these.
	until    unix.Timespec
	expiries uint64
	never    uint32
}

func (l *guestWatchLoop) run(t *testing.T, shared *guestWatchShared) {
	runtime.LockOSThread()
	l.TID = unix.Gettid()
	var preempt unix.Sigset_t
	preempt.Val[0] = 1 << (unix.SIGURG - 1)
	testenv.Check(t, unix.PthreadSigmask(unix.SIG_BLOCK, &preempt, nil))
	if l.Priority > 0 {
		testenv.Check(t, unix.SchedSetaffinity(0, &unix.CPUSet{1 << 3}))
		testenv.Check(t, unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: l.Priority}, 0))
	}
	call := &guestWatchCall{since: guestWatchNow(unix.CLOCK_MONOTONIC)}
	var pinner runtime.Pinner
	pinner.Pin(call)
	defer pinner.Unpin()

	const anyBit = 1<<32 - 1
	until := uintptr(unsafe.Pointer(&call.until))
	futexWait := uintptr(guestWatchFutexWait)
	if l.Clock == unix.CLOCK_REALTIME {
		futexWait |= guestWatchFutexRealtime
	}
	switch l.Way {
	case "sleep":
		call.number, call.args = unix.SYS_CLOCK_NANOSLEEP, [6]uintptr{uintptr(l.Clock), unix.TIMER_ABSTIME, until}
	case "timerfd":
		fd := testenv.Must(unix.TimerfdCreate(int(l.Clock), 0))
		periodic := unix.ItimerSpec{Value: l.next(10 * guestWatchPeriod), Interval: unix.NsecToTimespec(int64(guestWatchPeriod))}
		testenv.Check(t, unix.TimerfdSettime(fd, unix.TFD_TIMER_ABSTIME, &periodic, nil))
		call.number, call.args = unix.SYS_READ, [6]uintptr{uintptr(fd), uintptr(unsafe.Pointer(&call.expiries)), 8}
	case "futex":
		call.number, call.args = unix.SYS_FUTEX, [6]uintptr{uintptr(unsafe.Pointer(&call.never)), futexWait, 0, until, 0, anyBit}
		call.expected = unix.ETIMEDOUT
	case "early":
		call.number, call.args = unix.SYS_FUTEX, [6]uintptr{uintptr(unsafe.Pointer(&shared.cue)), futexWait, 0, until, 0, anyBit}
		call.ahead = 20 * time.Second // read as TAI, it has passed
	}
	errno := l.repeat(call, shared)
	panic(fmt.Sprintf("%s: %v", l.name(), errno))
}

// repeat has no point at which Go's runtime could take the thread, and make it wait for another.
// The runtime has timed waits of its own, so the thread gets its name only here, and exits here. It returns only an error.
//
//go:nosplit
func (l *guestWatchLoop) repeat(c *guestWatchCall, shared *guestWatchShared) unix.Errno {
	name := [16]byte{'c', 'y', 'c', 'l', 'e'}
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&name)), 0)
	for !shared.stop.Load() {
		c.until = l.next(c.ahead)
		_, _, errno := unix.RawSyscall6(c.number, c.args[0], c.args[1], c.args[2], c.args[3], c.args[4], c.args[5])
		if errno != 0 && errno != c.expected {
			return errno
		}
		l.Wakeups++
		if l.Wakeups == 5 {
			shared.begun.Add(1)
		}
	}
	l.Span = time.Duration(guestWatchNow(unix.CLOCK_MONOTONIC) - c.since)
	shared.ended.Add(1)
	_, _, errno := unix.RawSyscall(unix.SYS_EXIT, 0, 0, 0)
	return errno
}

// next returns the first deadline of the loop's grid that is later than ahead from now.
//
//go:nosplit
func (l *guestWatchLoop) next(ahead time.Duration) unix.Timespec {
	const period = int64(guestWatchPeriod)
	return unix.NsecToTimespec(((guestWatchNow(l.Clock)+int64(ahead))/period + 1) * period)
}

//go:nosplit
func guestWatchNow(clock int32) int64 {
	var now unix.Timespec
	_, _, _ = unix.RawSyscall(unix.SYS_CLOCK_GETTIME, uintptr(clock), uintptr(unsafe.Pointer(&now)), 0)
	return now.Nano()
}
