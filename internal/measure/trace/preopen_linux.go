package trace

import (
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/rt"
)

// preopen makes the real opening of points faster when a previous run has just ended. It opens all of points on cpu concurrently,
// without recording, and returns the function that closes them again.
//
// After a run, the kernel unregisters that run's tracepoints one by one, and holds the lock that all tracepoints share for tens of
// milliseconds each time. An opener (a goroutine that opens a tracepoint) needs the same lock. If the opener is running when it gets
// the lock, the kernel takes the lock straight back afterwards. If the opener is not running, the kernel queues behind it. So preopen
// makes the openers wait on a CPU that it keeps busy. They then all get the lock together, and leave the kernel nothing to
// unregister.
func preopen(tracefs fs.FS, cpu int, points []tracepoint) (closeFDs func()) {
	settings, _ := rt.ReadSettings() // on an error the openers are not pinned, which only makes them slower
	firstCPU := settings.CPUs[:min(len(settings.CPUs), 1)]
	fds := make([]int, len(points))
	var waiting atomic.Int32
	waiting.Store(int32(len(points)))
	for i, t := range points {
		go func() {
			defer waiting.Add(-1)
			defer pinWithPolicy(firstCPU, unix.SCHED_BATCH)() // a SCHED_BATCH thread preempts no other thread when it wakes
			fds[i] = openDisabled(tracefs, cpu, t)
		}()
	}
	defer pinWithPolicy(firstCPU, unix.SCHED_NORMAL)()
	spinWhileOpening(&waiting)
	return func() { closeInBackground(slices.DeleteFunc(fds, func(fd int) bool { return fd < 0 })) }
}

// spinWhileOpening keeps the CPU busy until waiting, the number of unfinished openers, is 0. It sleeps briefly whenever an opener
// finishes, and at least every maxSpin, to let the openers run.
func spinWhileOpening(waiting *atomic.Int32) {
	const (
		uncontended = 10 * time.Millisecond // how long to wait without spinning, which is enough if the lock is free
		maxSpin     = 10 * time.Millisecond
	)
	pause := unix.NsecToTimespec(int64(300 * time.Microsecond))
	for began := time.Now(); waiting.Load() > 0; {
		before := waiting.Load()
		_ = unix.Nanosleep(&pause, nil) // a signal only shortens the pause
		if time.Since(began) < uncontended {
			continue
		}
		for from := time.Now(); waiting.Load() == before && time.Since(from) < maxSpin; {
		}
	}
}

// pinWithPolicy locks the calling goroutine to its thread, pins the thread to cpus, and sets its policy, which is SCHED_NORMAL or
// SCHED_BATCH. It skips any step that the kernel refuses, and changes only a thread that is under SCHED_NORMAL. rt.LockThread cannot be
// used here: it has no SCHED_BATCH, and it fails on a refusal.
func pinWithPolicy(cpus rt.CPUSet, policy uint32) (undo func()) {
	runtime.LockOSThread()
	var before, wanted unix.CPUSet
	attributes, err := unix.SchedGetAttr(0, 0)
	if err != nil || attributes.Policy != unix.SCHED_NORMAL || unix.SchedGetaffinity(0, &before) != nil {
		return runtime.UnlockOSThread
	}
	for _, cpu := range cpus {
		wanted.Set(cpu)
	}
	changed := *attributes
	changed.Policy = policy
	_ = unix.SchedSetaffinity(0, &wanted)
	_ = unix.SchedSetAttr(0, &changed, 0)
	return func() {
		if errors.Join(unix.SchedSetAttr(0, attributes, 0), unix.SchedSetaffinity(0, &before)) == nil { // otherwise Go ends the thread
			runtime.UnlockOSThread()
		}
	}
}

// openDisabled opens t on cpu without recording. It returns -1 if that fails; the real open, which follows, reports why.
func openDisabled(tracefs fs.FS, cpu int, t tracepoint) (fd int) {
	text, _ := fs.ReadFile(tracefs, "events/"+t.path+"/id") // unlike the format file, the id file is read without the lock
	id, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
	if err != nil {
		return -1
	}
	attributes := unix.PerfEventAttr{Type: unix.PERF_TYPE_TRACEPOINT, Size: unix.PERF_ATTR_SIZE_VER5, Config: id, Bits: unix.PerfBitDisabled}
	fd, err = unix.PerfEventOpen(&attributes, -1, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return -1
	}
	return fd
}
