package main

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/guest"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// endlessRunFlags are the flags of a traced run on CPU 3, which passes whatever happens.
const endlessRunFlags = "--cpus 3 --trace on --duration 0 --limit max=1h"

// expectCause returns a spike with that cause, whose culprit holds the given text.
func expectCause(t *testing.T, result jitter.Result, cause jitter.Cause, culprit string) jitter.Spike {
	t.Helper()
	spikes := result.Threads[0].Spikes
	i := slices.IndexFunc(spikes, func(s jitter.Spike) bool { return s.Cause == cause && strings.Contains(s.Culprit, culprit) })
	if i < 0 {
		t.Fatalf("no spike is %s by %q: %+v", cause, culprit, spikes)
	}
	return spikes[i]
}

// holdCPU3 outranks every sampler on CPU 3 for a while, with a task that then exits. It returns the task's ID.
func holdCPU3(t *testing.T) int {
	hog := guest.Start(t, "sh", "-c", "while :; do :; done")
	testenv.Check(t, unix.SchedSetaffinity(hog.PID, &unix.CPUSet{1 << 3}))
	testenv.Check(t, unix.SchedSetAttr(hog.PID, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 99}, 0))
	time.Sleep(300 * time.Millisecond)
	testenv.Check(t, syscall.Kill(hog.PID, syscall.SIGKILL))
	hog.Wait()
	return hog.PID
}

// The kernel's timerlat tracer measures the same CPU, and must name the same task.
func TestGuestCauseIsTheTaskThatTimerlatNames(t *testing.T) {
	guest.Only(t)
	guest.Set(t, tracing+"osnoise/cpus", "3")
	guest.Set(t, tracing+"osnoise/timerlat_period_us", "20000")
	guest.Set(t, tracing+"events/osnoise/thread_noise/enable", "1")
	guest.Set(t, tracing+"current_tracer", "timerlat")
	run := measureInGuest(t, rootCgroup, endlessRunFlags)
	sampler := run.sampler()
	hog := holdCPU3(t)
	run.awaitCycles(sampler)
	run.interrupt()
	spike := expectCause(t, run.expect(jitter.Pass), jitter.CausePreempted, "sh")
	if !slices.ContainsFunc(spike.Parts, func(p jitter.Part) bool { return p.PID == hog }) {
		t.Errorf("task %d is not among the parts %+v", hog, spike.Parts)
	}
	guest.Set(t, tracing+"tracing_on", "0")
	noise := regexp.MustCompile(`thread_noise: +sh:` + strconv.Itoa(hog) + ` `)
	if !noise.MatchString(guest.Read(t, tracing+"per_cpu/cpu3/trace")) {
		t.Errorf("timerlat does not name task %d", hog)
	}
}

func TestGuestCauseIsTheFairServer(t *testing.T) {
	guest.Only(t)
	// Beside a spinner, the emulator can keep another CPU's timers waiting for longer than the fair server does.
	guest.Set(t, "/proc/sys/kernel/timer_migration", "0")
	// A run of fixed length could be over before the emulator has started the spinners.
	run := measureUnderFairServer(t, endlessRunFlags)
	run.interrupt()
	expectCause(t, run.expect(jitter.Pass), jitter.CauseThrottled, "fair server")
}

func TestGuestCauseIsTheCgroup(t *testing.T) {
	guest.Only(t)
	cgroup := guest.Cgroup(t)
	guest.Write(t, cgroup+"/cpu.max", "200000 400000")
	result := measureInGuest(t, cgroup, endlessRunFlags+" --cpus 1 --policy other --spin 5ms --duration 1500ms").expect(jitter.Pass)
	expectCause(t, result, jitter.CauseThrottled, "cgroup")
}

func TestGuestCauseIsAStop(t *testing.T) {
	guest.Only(t)
	run := measureInGuest(t, rootCgroup, endlessRunFlags)
	sampler := run.sampler()
	testenv.Check(t, syscall.Kill(run.PID, syscall.SIGSTOP))
	time.Sleep(300 * time.Millisecond)
	testenv.Check(t, syscall.Kill(run.PID, syscall.SIGCONT))
	run.awaitCycles(sampler)
	run.interrupt()
	expectCause(t, run.expect(jitter.Pass), jitter.CauseStopped, "")
}
