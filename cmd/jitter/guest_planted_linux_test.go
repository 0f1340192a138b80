package main

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/testing/guest"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

const (
	plantedName = "planted"
	plantedActs = 18
	plantedAct  = 40 * time.Millisecond
)

// A busyInterval is a time for which a planted task held CPU 3.
type busyInterval struct{ from, to time.Time }

// overlap returns how much of a spike lies within the interval.
func (a busyInterval) overlap(s jitter.Spike) time.Duration {
	return min(a.to.Sub(s.Time), s.Latency.Duration()) - max(a.from.Sub(s.Time), 0)
}

// plant has a thread at FIFO 90 take CPU 3, time after time.
func plant(t *testing.T) (intervals []busyInterval) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // the thread ends with the goroutine
		testenv.Check(t, os.WriteFile("/proc/thread-self/comm", []byte(plantedName), 0))
		testenv.Check(t, unix.SchedSetaffinity(0, &unix.CPUSet{1 << 3}))
		testenv.Check(t, unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 90}, 0))
		for range plantedActs {
			_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(21*time.Millisecond))), nil) // a signal only shortens one pause
			intervals = append(intervals, holdCPU(plantedAct))
		}
	}()
	<-done
	return intervals
}

// holdCPU spins in one piece: it keeps Go's runtime from preempting it, which would give the CPU away.
func holdCPU(d time.Duration) busyInterval {
	var preempt unix.Sigset_t
	preempt.Val[0] = 1 << (unix.SIGURG - 1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &preempt, nil)     // fails only on bad arguments
	defer unix.PthreadSigmask(unix.SIG_UNBLOCK, &preempt, nil) //nolint:errcheck // as above
	var now unix.Timespec
	read := func() int64 {
		_, _, _ = unix.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_REALTIME, uintptr(unsafe.Pointer(&now)), 0)
		return now.Nano()
	}
	from := read()
	for read() < from+int64(d) {
	}
	return busyInterval{time.Unix(0, from), time.Unix(0, now.Nano())}
}

// expectPlanted compares a run's spikes with the planted task's intervals. The emulator's own stalls can hide a few.
func expectPlanted(t *testing.T, result jitter.Result, intervals []busyInterval) {
	t.Helper()
	planted, named := 0, 0
	for _, s := range result.Threads[len(result.Threads)-1].Spikes {
		var covered time.Duration
		for _, a := range intervals {
			covered += max(a.overlap(s), 0)
		}
		if covered > s.Latency.Duration()*3/4 && covered > plantedAct/2 {
			planted++
			switch {
			case s.Cause == jitter.CausePreempted && strings.HasPrefix(s.Culprit, plantedName):
				named++
			case s.Culprit != "":
				t.Errorf("%s is named wrongly: %+v", s.Culprit, s.Parts)
			default:
				t.Logf("none is named: %+v", s.Parts)
			}
		}
		if s.Cause == jitter.CauseThrottled {
			t.Errorf("%s is named as the culprit: %+v", s.Culprit, s.Parts)
		}
	}
	t.Logf("%d of %d planted spikes are named", named, planted)
	if planted < plantedActs/4 || named < planted*9/10 {
		t.Fail()
	}
}

// measureBesidePlanted calls meanwhile once the run has begun.
func measureBesidePlanted(t *testing.T, flags string, meanwhile func()) {
	run := measureInGuest(t, rootCgroup, endlessRunFlags+" "+flags)
	sampler := run.sampler()
	meanwhile()
	intervals := plant(t)
	run.awaitCycles(sampler)
	run.interrupt()
	expectPlanted(t, run.expect(jitter.Pass), intervals)
}

// With migration, a tickless CPU's timers fire on another.
func TestGuestCauseIsThePlantedTaskWhereverTheTimerFires(t *testing.T) {
	guest.Only(t)
	for _, migration := range []string{"1", "0"} {
		t.Run("timer_migration="+migration, func(t *testing.T) {
			guest.Set(t, "/proc/sys/kernel/timer_migration", migration)
			measureBesidePlanted(t, "", func() {})
		})
	}
	t.Run("on a CPU that is measured too", func(t *testing.T) { measureBesidePlanted(t, "--cpus 0-3", func() {}) })
}

func TestGuestCauseIsNoLimitThatIsOff(t *testing.T) {
	guest.Only(t)
	guest.Set(t, "/"+machine.RTRuntimeFile, "-1") // first, or the kernel refuses the next for an isolated CPU
	guest.Set(t, "/"+machine.FairServerDir(3)+"runtime", "0")
	measureBesidePlanted(t, "", func() {
		// Two keep the CPU's tick going. Without it the emulator seldom turns to the CPU that has the sampler's timer.
		spinInGuest(t, 0)
		spinInGuest(t, 0)
	})
}

func TestGuestCauseIsTheProgramAndNotItsLauncher(t *testing.T) {
	guest.Only(t)
	run := measureInGuest(t, rootCgroup, endlessRunFlags)
	sampler := run.sampler()
	// The shell stands for chrt: it gets the CPU and its priority, and becomes the program without leaving the CPU.
	cue := filepath.Join(t.TempDir(), "cue")
	program := guest.Start(t, "sh", "-c", `while [ ! -e "$0" ]; do :; done; exec /bin/md5sum /dev/zero`, cue)
	testenv.Check(t, unix.SchedSetaffinity(program.PID, &unix.CPUSet{1 << 3}))
	testenv.Check(t, unix.SchedSetAttr(program.PID, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 90}, 0))
	testenv.Check(t, os.WriteFile(cue, nil, 0o600))
	guest.Await(t, "the program", func() bool { return guest.Read(t, procPath(program.PID, "comm")) == "md5sum" })
	time.Sleep(time.Second)
	testenv.Check(t, syscall.Kill(program.PID, syscall.SIGKILL))
	run.awaitCycles(sampler)
	run.interrupt()
	spike := expectCause(t, run.expect(jitter.Pass), jitter.CausePreempted, "md5sum")
	if len(spike.Tracks) != 1 || !slices.ContainsFunc(spike.Tracks[0].Slices, func(s jitter.Slice) bool { return s.Name == "md5sum" }) {
		t.Errorf("its tracks are %+v", spike.Tracks)
	}
}
