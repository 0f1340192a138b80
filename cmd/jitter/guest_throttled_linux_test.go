package main

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/guest"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// spinInGuest starts a process that never sleeps, on CPU 3. Priority 0 is the ordinary policy.
func spinInGuest(t *testing.T, priority uint32) (pid int) {
	spinner := guest.Start(t, "sh", "-c", "while :; do :; done")
	testenv.Check(t, unix.SchedSetaffinity(spinner.PID, &unix.CPUSet{1 << 3}))
	if priority > 0 {
		testenv.Check(t, unix.SchedSetAttr(spinner.PID, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: priority}, 0))
	}
	return spinner.PID
}

// expectWholeWindow checks that each deadline of the run was served or missed.
func expectWholeWindow(t *testing.T, result jitter.Result, period time.Duration) {
	t.Helper()
	want := jitter.Count(time.Duration(result.Duration) / period)
	got := result.Threads[0].Deadlines()
	if got != want {
		t.Errorf("%d deadlines are accounted for, of %d", got, want)
	}
}

// measureUnderFairServer starves an ordinary task on CPU 3 during a run, until the kernel's fair server has stepped in twice.
// That gives it 50 ms in each second, above every real-time priority. Beside a spinner
// a run takes many seconds to start and to end, so they spin only in between.
func measureUnderFairServer(t *testing.T, flags string) *guestRun {
	run := measureInGuest(t, rootCgroup, flags)
	run.sampler()
	starved := spinInGuest(t, 0)
	// It must be in its loop. Preempted in the kernel, it can be boosted by RCU to a real-time priority, which the server does not serve.
	awaitRunning(t, "the ordinary spinner", starved, 700*time.Millisecond)
	hog := spinInGuest(t, 10)
	awaitRunning(t, "the real-time spinner", hog, 500*time.Millisecond)
	awaitRunning(t, "the fair server", starved, 90*time.Millisecond)
	testenv.Check(t, unix.Kill(hog, unix.SIGKILL))
	testenv.Check(t, unix.Kill(starved, unix.SIGKILL))
	return run
}

// awaitRunning returns once a process has had a CPU for a further length of time.
func awaitRunning(t *testing.T, what string, pid int, length time.Duration) {
	ran := func() time.Duration {
		return time.Duration(testenv.Must(strconv.ParseInt(strings.Fields(guest.Read(t, procPath(pid, "schedstat")))[0], 10, 64)))
	}
	before := ran()
	guest.Await(t, what, func() bool { return ran()-before >= length })
}

// Noise only lengthens the fair server's stall, so a limit below it must fail.
func TestGuestTheFairServerFailsATightLimit(t *testing.T) {
	guest.Only(t)
	result := measureUnderFairServer(t, "--cpus 3 --duration 6s --limit max=40ms").expect(jitter.Fail)
	expectWholeWindow(t, result, 5*time.Millisecond)
	if result.Threads[0].Missed == 0 {
		t.Error("no deadline was missed")
	}
}

// The work outlasts the period, so the sampler would never sleep. It must rest, or the fair server would stall it unseen.
func TestGuestASpinningSamplerRestsAndDoesNotPass(t *testing.T) {
	guest.Only(t)
	// Two keep the CPU's tick going. Without it the emulator seldom turns to the other CPUs, and the run takes half a minute to start.
	spinInGuest(t, 0)
	spinInGuest(t, 0)
	result := measureInGuest(t, rootCgroup, "--cpus 3 --work 20ms --duration 1500ms --limit missed=0").expect(jitter.Fail)
	expectWholeWindow(t, result, 5*time.Millisecond)
	if result.Threads[0].Rests == 0 {
		t.Error("the sampler never rested")
	}
}

func TestGuestAQuotaFailsATightLimit(t *testing.T) {
	guest.Only(t)
	cgroup := guest.Cgroup(t)
	guest.Write(t, cgroup+"/cpu.max", "200000 400000")
	// The sampler spins, so it alone spends the quota in half of each period.
	flags := "--cpus 1 --policy other --spin 5ms --duration 1500ms --limit max=50ms"
	result := measureInGuest(t, cgroup, flags).expect(jitter.Fail)
	expectWholeWindow(t, result, 5*time.Millisecond)
	got := result.Machine["cgroup_cpu"]
	if !strings.Contains(got, "200ms") || !strings.Contains(got, "400ms") {
		t.Errorf("the quota is reported as %q", got)
	}
}
