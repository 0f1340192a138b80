package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/testing/guest"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// A guestRun is a measurement by the command in the emulated machine.
type guestRun struct {
	*guest.Process
	t    *testing.T
	json string
}

const rootCgroup = "/sys/fs/cgroup"

// measureInGuest starts the command in a cgroup, at a period that emulation can keep. A later flag overrides an earlier one.
func measureInGuest(t *testing.T, cgroup, flags string) *guestRun {
	path := filepath.Join(t.TempDir(), "run.json")
	args := append([]string{"--period", "5ms", "--json", path}, strings.Fields(flags)...)
	return &guestRun{Process: guest.StartIn(t, cgroup, "jitter", args...), t: t, json: path}
}

// sampler waits until the run's window is open, and returns the ID of a SCHED_FIFO sampling thread.
func (r *guestRun) sampler() int {
	tid := r.findSampler()
	r.awaitCycles(tid)
	return tid
}

// findSampler returns the ID of a SCHED_FIFO thread, once one sleeps until a deadline.
func (r *guestRun) findSampler() (tid int) {
	guest.Await(r.t, "a sampling thread", func() bool {
		for _, tid = range deadlineSleepers(r.PID) {
			attr, err := unix.SchedGetAttr(tid, 0)
			if err == nil && attr.Policy == unix.SCHED_FIFO {
				return true
			}
		}
		return false
	})
	return tid
}

func sleepsOf(tid int) int { return statusField(procPath(tid, "status"), "voluntary_ctxt_switches") }

// awaitCycles returns when the sampler has made some more cycles, or has ended.
func (r *guestRun) awaitCycles(tid int) {
	from := sleepsOf(tid)
	guest.Await(r.t, "more cycles", func() bool { return threadEnded(tid) || sleepsOf(tid) > from+20 })
}

func threadEnded(tid int) bool {
	state := machine.Host.Field(procPath(tid, "status"), "State")
	return state == "" || strings.HasPrefix(state, "Z") // a main thread lingers as a zombie
}

// interrupt completes a run of --duration 0.
func (r *guestRun) interrupt() { testenv.Check(r.t, syscall.Kill(r.PID, syscall.SIGINT)) }

// expect waits for the run to end with that verdict and its exit code, and returns the result. The run must have limits.
func (r *guestRun) expect(verdict jitter.Verdict) (result jitter.Result) {
	r.t.Helper()
	code := r.Wait()
	testenv.Check(r.t, json.Unmarshal([]byte(guest.Read(r.t, r.json)), &result))
	wantCode := map[jitter.Verdict]int{jitter.Pass: 0, jitter.Incomplete: 1, jitter.Fail: 3}[verdict]
	if result.Verdict != verdict || code != wantCode {
		r.t.Fatalf("%s with exit code %d, want %s with %d", result.Verdict, code, verdict, wantCode)
	}
	return result
}

// hasNote reports whether one of the result's notes holds the text.
func hasNote(result jitter.Result, text string) bool {
	return slices.ContainsFunc(result.Notes, func(note string) bool { return strings.Contains(note, text) })
}

func TestGuestFactsAndPlacement(t *testing.T) {
	guest.Only(t)
	run := measureInGuest(t, rootCgroup, "--cpus 3 --duration 0 --limit max=1h")
	sampler := run.sampler()
	for _, task := range testenv.Must(os.ReadDir(procPath(run.PID, "task"))) {
		tid := testenv.Must(strconv.Atoi(task.Name()))
		var allowed unix.CPUSet
		testenv.Check(t, unix.SchedGetaffinity(tid, &allowed))
		if allowed.IsSet(3) != (tid == sampler) || (tid == sampler && allowed.Count() != 1) {
			t.Errorf("thread %d has the CPU mask %#x; the sampler is %d", tid, allowed[0], sampler)
		}
	}
	run.interrupt()
	facts := run.expect(jitter.Pass).Machine
	for fact, want := range map[string]string{
		"online": "0-3", "isolated": "2-3", "nohz_full": "2-3", "rcu_nocbs": "2-3", "preemption": "rt", "cgroup_cpu": "none",
		"virtualisation": "guest",
	} {
		if facts[fact] != want {
			t.Errorf("%s is %q, want %q", fact, facts[fact], want)
		}
	}
}

func TestGuestKeepsToACpuset(t *testing.T) {
	guest.Only(t)
	cgroup := guest.Cgroup(t)
	guest.Write(t, cgroup+"/cpuset.cpus", "1")
	result := measureInGuest(t, cgroup, "--duration 300ms --limit max=1h").expect(jitter.Pass)
	if len(result.Threads) != 1 || result.Threads[0].CPU != 1 {
		t.Errorf("measured CPUs %s, want 1", result.Obtained["cpus"])
	}
	guest.Write(t, cgroup+"/cpuset.cpus", "0-1")
	expectOutput(t, cgroup, "jitter --period 5ms"+briefRunFlags, "CPUs 0-1; not the isolated 2-3", "2-3 is left out")
	outside := measureInGuest(t, cgroup, "--cpus 3 --duration 300ms")
	code := outside.Wait()
	if code != 1 || !strings.Contains(outside.Stderr(), "cpuset") {
		t.Errorf("a CPU outside the cpuset gave exit code %d, want 1 and the cause", code)
	}
}

func TestGuestTraceMarkStopsFtrace(t *testing.T) {
	guest.Only(t)
	guest.Set(t, tracing+"events/sched/sched_switch/enable", "1")
	guest.Set(t, tracing+"tracing_on", "1")
	t.Cleanup(func() { guest.Write(t, tracing+"trace", "") })

	measureInGuest(t, rootCgroup, "--cpus 3 --duration 100ms --limit max=1h --break-on 1h --trace-mark").expect(jitter.Pass)
	if guest.Read(t, tracing+"tracing_on") != "1" || strings.Contains(guest.Read(t, tracing+"per_cpu/cpu3/trace"), "takt:") {
		t.Error("a run with no late cycle marked or stopped the trace")
	}

	const breakAtOnce = "--cpus 3 --duration 20s --limit max=1h --break-on 1ns --trace-mark"
	result := measureInGuest(t, rootCgroup, breakAtOnce).expect(jitter.Incomplete)
	if result.Ending != jitter.Broke {
		t.Errorf("the ending is %q", result.Ending)
	}
	if guest.Read(t, tracing+"tracing_on") != "0" {
		t.Error("tracing is still on")
	}
	trace := guest.Read(t, tracing+"per_cpu/cpu3/trace")
	if strings.Count(trace, "tracing_mark_write: takt:") != 1 || !strings.Contains(trace, "sched_switch") {
		t.Errorf("the late CPU's trace should hold its events and one mark:\n%s", trace)
	}

	again := measureInGuest(t, rootCgroup, breakAtOnce)
	code := again.Wait()
	if code != 1 || !strings.Contains(again.Stderr(), "tracing is off") {
		t.Errorf("with tracing off the exit code is %d, want 1 and the cause", code)
	}
}
