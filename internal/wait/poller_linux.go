package wait

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/sysnum"
	"github.com/takt/takt/rt"
)

// A poller does the epoll waits of a [Waiter]. It waits for a timerfd, an eventfd, and the descriptor of each [Watch]. Other threads
// write to the eventfd to wake the poller. The timerfd and the eventfd are edge-triggered and are never read. Their events carry the
// ID 0, which no Watch has.
type poller struct {
	timerSpec             [2]sysnum.Timespec // an itimerspec: no interval, then the time
	clock                 rt.Clock           // the Waiter's clock
	flags                 uintptr            // the flags for timerfd_settime
	epoll, timer, eventfd int                // file descriptors; -1 after close
	events                [64]unix.EpollEvent
	eventCount            int          // how many entries of events the last epoll call filled
	consumed              int          // how many of those entries NextReady has read
	closing               sync.RWMutex // keeps wake from writing to a descriptor number that close has freed
}

func (p *poller) open(clock rt.Clock) error {
	id := unix.CLOCK_MONOTONIC
	p.clock = clock
	p.flags = unix.TFD_TIMER_ABSTIME
	switch clock {
	case rt.Boot:
		id = unix.CLOCK_BOOTTIME
	case rt.Realtime, rt.TAI: // a timerfd cannot use CLOCK_TAI, so wait converts TAI times
		id = unix.CLOCK_REALTIME
		p.flags |= unix.TFD_TIMER_CANCEL_ON_SET
	case rt.Monotonic:
	}
	var errs [5]error
	p.epoll, errs[0] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	p.timer, errs[1] = unix.TimerfdCreate(id, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	p.eventfd, errs[2] = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	for i, fd := range []int{p.timer, p.eventfd} {
		errs[3+i] = unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET})
	}
	for _, err := range errs {
		if err != nil {
			return errors.Join(fmt.Errorf("open the loop's timer: %w", err), p.close())
		}
	}
	return nil
}

func (p *poller) close() (err error) {
	p.closing.Lock()
	defer p.closing.Unlock()
	for _, fd := range []*int{&p.epoll, &p.timer, &p.eventfd} {
		if *fd >= 0 {
			err = errors.Join(err, unix.Close(*fd))
		}
		*fd = -1
	}
	return err
}

func (p *poller) wake() {
	p.closing.RLock()
	defer p.closing.RUnlock()
	_, _ = unix.Write(p.eventfd, eventfdOne)
}

// eventfdOne is the value that wake writes. As a local variable it would be allocated in some builds.
var eventfdOne = binary.NativeEndian.AppendUint64(nil, 1)

// wait blocks the thread of s until the monotonic time t, a call of wake, a ready descriptor, a signal or a step of the clock. It
// returns the monotonic time at which it woke. offset is p.clock minus the monotonic clock. If handOver is true, the thread gives up
// its P at once (see [handoff]).
func (p *poller) wait(s *Sleeper, t, offset int64, handOver bool) int64 {
	if p.clock == rt.TAI {
		offset -= int64(rt.TAI.Now().Sub(rt.Realtime.Now()).Round(time.Second))
	}
	setTimespec(&p.timerSpec[1], max(grid.Add(t, offset), 1)) // a time of 0 would disarm the timer
	_, _, errno := unix.RawSyscall6(sysnum.TimerfdSettime, uintptr(p.timer), p.flags, uintptr(unsafe.Pointer(&p.timerSpec)), 0, 0, 0)
	// ECANCELED says that the clock was set, so t is stale.
	if errno != 0 || !atomic.CompareAndSwapUint32(&s.state, running, polling) {
		return nosplit.Now()
	}
	now := p.block(handOver)
	atomic.CompareAndSwapUint32(&s.state, polling, running)
	return now
}

// block waits in epoll, and returns the time at which it woke.
// It reads the clock before it leaves syscall state, because leaving can take a while.
//
//go:nosplit
//go:norace
func (p *poller) block(handOver bool) (now int64) {
	if handOver {
		nosplit.HandOver()
	} else {
		nosplit.Enter()
	}
	const noTimeout = ^uintptr(0) // -1
	n, errno := nosplit.Syscall(unix.SYS_EPOLL_PWAIT, uintptr(p.epoll),
		uintptr(unsafe.Pointer(&p.events)), uintptr(len(p.events)), noTimeout)
	now = nosplit.Now()
	nosplit.Exit()
	p.setEventCount(n, errno)
	return now
}

// poll collects the events that are ready, without blocking, and returns the current time.
func (p *poller) poll() (now int64) {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.epoll),
		uintptr(unsafe.Pointer(&p.events)), uintptr(len(p.events)), 0, 0, 0)
	p.setEventCount(n, errno)
	return nosplit.Now()
}

func (p *poller) setEventCount(count uintptr, errno unix.Errno) {
	p.eventCount = int(count)
	p.consumed = 0
	if errno != 0 {
		p.eventCount = 0
	}
}

// ready reports whether there are events that NextReady has not yet returned.
func (p *poller) ready() bool { return p.consumed < p.eventCount }
