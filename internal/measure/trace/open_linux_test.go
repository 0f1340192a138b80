package trace

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/testing/guest"
	"github.com/takt/takt/internal/testing/testenv"
)

func now() int64 {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t)
	return t.Nano()
}

func nanosleep(d time.Duration) {
	t := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&t, nil)
}

// traceThisThread pins the test's thread, which ends with the test, and records its CPU.
func traceThisThread(t *testing.T, o Options) *Recorder {
	t.Helper()
	testenv.Root(t)
	runtime.LockOSThread()
	var set unix.CPUSet
	testenv.Check(t, unix.SchedGetaffinity(0, &set))
	cpu := 0
	for !set.IsSet(cpu) {
		cpu++
	}
	set.Zero()
	set.Set(cpu)
	testenv.Check(t, unix.SchedSetaffinity(0, &set))
	o.CPUs = []int{cpu}
	o.Threads = []int{unix.Gettid()}
	o.Wakers = machine.Host.CPUList("online")
	r, err := Open(o)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENODEV) {
		t.Skip(err)
	}
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, r.Close()) })
	return r
}

// hasEverySwitch reports whether each switch in events begins with the task that the one before ended with, and the last ends with
// the thread tid. Some kernels trace nothing while certain tasks have the CPU, not even the wake-ups of other tasks.
func hasEverySwitch(events []Event, tid int32) bool {
	current := tid
	for _, e := range slices.Backward(events) {
		if e.Kind != Switch {
			continue
		}
		if e.Next.TID != current {
			return false
		}
		current = e.Current.TID
	}
	return true
}

// traceSleeps returns the complete trace of ten sleeps, and the time at which they began.
func traceSleeps(t *testing.T, r *Recorder) (events []Event, from int64) {
	t.Helper()
	for range 20 {
		from = now()
		for range 10 {
			nanosleep(time.Millisecond)
		}
		events, since := r.Read(0, Span{from, math.MaxInt64})
		if since > from {
			t.Skip("the CPU was busy enough to overwrite the ring")
		}
		if hasEverySwitch(events, r.SamplerTID(0)) {
			return events, from
		}
	}
	t.Fatal("every trace lacks a task switch")
	return nil, 0
}

func checkSleeps(t *testing.T, r *Recorder) {
	t.Helper()
	events, from := traceSleeps(t, r)
	var sleeps, wakes, entries, exits int
	for _, e := range events {
		switch {
		case e.Time < from:
		case e.Kind == Switch && e.Current.TID == r.SamplerTID(0) && e.State == Sleeping && int(e.Current.PID) == os.Getpid():
			sleeps++
		case e.Kind == Wake && e.Next.TID == r.SamplerTID(0):
			wakes++
		case e.Kind == TimerEnter:
			entries++
		case e.Kind == Exit && e.EntryKind == TimerEnter:
			exits++
		}
	}
	if sleeps == 0 || wakes < sleeps || entries == 0 || entries != exits {
		t.Errorf("%d sleeps, %d wake-ups, %d timer entries and %d exits; %q", sleeps, wakes, entries, exits, r.Missing())
	}
}

func checkStacks(t *testing.T, r *Recorder) {
	t.Helper()
	if !r.HasStacks() {
		t.Skip(r.Missing())
	}
	random := make([]byte, 1<<20)
	device := testenv.Must(os.Open("/dev/urandom"))
	defer device.Close()
	seen := map[string]bool{}
	for range 500 {
		from := now()
		testenv.Must(device.Read(random))
		events, _ := r.Read(0, Span{from, math.MaxInt64})
		for _, e := range events {
			name := r.Function(e.Stack)
			if strings.Contains(name, "chacha") || strings.Contains(name, "random") {
				return
			}
			seen[name] = true
		}
	}
	t.Errorf("no timer interrupt was seen in the read, only in %v", seen)
}

func TestSleepsAreRecorded(t *testing.T) { checkSleeps(t, traceThisThread(t, Options{})) }

func TestAStackNamesTheSystemCall(t *testing.T) {
	checkStacks(t, traceThisThread(t, Options{Stacks: true}))
}

func TestGuestRecordsEverythingOnPreemptRT(t *testing.T) {
	guest.Only(t)
	r := traceThisThread(t, Options{Stacks: true})
	if len(r.Missing()) > 0 {
		t.Error(r.Missing())
	}
	checkSleeps(t, r)
	checkStacks(t, r)
}

func TestInAPIDNamespace(t *testing.T) {
	testenv.Root(t)
	child := exec.Command(os.Args[0], "-test.run=^TestSleepsAreRecorded$")
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	output, err := child.CombinedOutput()
	if errors.Is(err, fs.ErrPermission) {
		t.Skip(err)
	}
	if err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

func TestAnEventStormWrapsTheRing(t *testing.T) {
	r := traceThisThread(t, Options{})
	from := now()
	for -r.rings[0].head() < 2*maxRingSize && now()-from < int64(20*time.Second) {
		nanosleep(time.Microsecond)
	}
	events, since := r.Read(0, Span{from, math.MaxInt64})
	if since <= from || since == math.MaxInt64 || len(events) < 1000 {
		t.Fatalf("%d events, complete since %d ns after the start", len(events), since-from)
	}
	end := now()
	for _, e := range events {
		if e.Time < from || e.Time > end {
			t.Fatalf("an event from outside the storm: %+v", e)
		}
	}
}

func TestMountingTracefsLeavesNoMount(t *testing.T) {
	testenv.Root(t)
	for name, mount := range map[string]func() (*os.Root, error){"detached": mountDetached, "private": mountPrivately} {
		t.Run(name, func(t *testing.T) {
			before := strings.Count(string(testenv.Must(os.ReadFile("/proc/self/mounts"))), "tracefs")
			root, err := mount()
			if errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.ENODEV) || errors.Is(err, unix.ENOSYS) {
				t.Skip(err)
			}
			testenv.Check(t, err)
			defer root.Close()
			_, _, err = readFormat(root.FS(), switches)
			testenv.Check(t, err)
			if strings.Count(string(testenv.Must(os.ReadFile("/proc/self/mounts"))), "tracefs") != before {
				t.Error("the mount is visible")
			}
		})
	}
}

// Under Hyper-V on x86 these expiries are all that shows of the timer. They are on record on any kernel.
func TestTheTimerIsSeenWithoutItsVector(t *testing.T) {
	checkSleeps(t, traceThisThread(t, Options{UntracedTimer: true}))
}

func TestARefusalNamesTheSysctlOnlyWhereThatIsTheCause(t *testing.T) {
	debian, upstream := permissionRemedy(3), permissionRemedy(2)
	if !strings.Contains(debian, "kernel.perf_event_paranoid") || !strings.Contains(debian, "CAP_SYS_ADMIN") {
		t.Error(debian)
	}
	if strings.Contains(upstream, "paranoid") {
		t.Error(upstream)
	}
}
