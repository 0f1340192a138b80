package jitter

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

// The fault matrix: each fault, under each method, against each kind of limit.
// A run is a child process, so that the test can stop it and reschedule its thread.
const (
	childMethodVariable = "TAKT_TEST_CHILD_METHOD"
	faultWindow         = 400 * time.Millisecond
	faultStall          = 400 * time.Millisecond
)

var (
	allMethods = []Method{Absolute, Callback, Relative, Ticker}
	// A stall breaks these, and noise cannot undo that. finish covers a stall in the work as well as in the sleep.
	tightLimits = []string{"finish.max=200ms", "finish.p99.9=200ms", "finish.mean=1ms"}
	// Nothing breaks these, so only a run that is not whole keeps from passing them.
	looseLimits = []string{"max=1h", "p99=1h", "mean=1h", "work.max=1h", "finish.p50=1h", "duration=1ns"}
)

// A childRun is a run in a child process.
type childRun struct {
	pid, tid int
	begin    rt.Time
	output   *bufio.Reader
}

// TestChildRun is the child's side. It prints its thread and the window's start, then its result.
func TestChildRun(t *testing.T) {
	method := Method(os.Getenv(childMethodVariable))
	if method == "" {
		t.Skip("runs only as a child of the fault matrix")
	}
	run := testenv.Must(Start(t.Context(), Config{
		Rate: ticker.Every(10 * time.Millisecond), Work: 2 * time.Millisecond, Duration: faultWindow,
		Method: method, Policy: rt.Other, CPUs: lastCPU(), CStates: Keep,
	}))
	status := run.run.Status(0)
	fmt.Println(status.TID, int64(status.Begin))
	result, _ := run.Wait() // a thread that was made SCHED_IDLE may not be restored
	testenv.Check(t, json.NewEncoder(os.Stdout).Encode(result))
}

func startChildRun(t *testing.T, method Method) *childRun {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestChildRun$")
	cmd.Env = append(os.Environ(), childMethodVariable+"="+string(method))
	cmd.Stderr = os.Stderr
	v := &childRun{output: bufio.NewReader(testenv.Must(cmd.StdoutPipe()))}
	testenv.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	v.pid = cmd.Process.Pid
	_, err := fmt.Fscanln(v.output, &v.tid, &v.begin)
	testenv.Check(t, err)
	return v
}

func (v *childRun) sleepUntil(d time.Duration) { _ = rt.Monotonic.SleepUntil(v.begin.Add(d)) }

// inTime skips the test if noise kept it from planting its fault well inside the window.
func (v *childRun) inTime(t *testing.T) {
	at := rt.Now().Sub(v.begin)
	if at > faultWindow-50*time.Millisecond {
		t.Skipf("this machine stalled the test: its fault came %v into a window of %v", at, faultWindow)
	}
}

func (v *childRun) result(t *testing.T) *Result {
	r := new(Result)
	testenv.Check(t, json.NewDecoder(v.output).Decode(r))
	return r
}

func forEachMethod(t *testing.T, test func(t *testing.T, v *childRun, method Method)) {
	var runs sync.WaitGroup // they mostly sleep, so all run at once
	for _, method := range allMethods {
		runs.Go(func() {
			t.Run(string(method), func(t *testing.T) { test(t, startChildRun(t, method), method) })
		})
	}
	runs.Wait()
}

func TestMain(m *testing.M) {
	isolate.Main()
	testenv.ParallelWaits()
	os.Exit(m.Run())
}

func TestFaultIsolatedJob(t *testing.T) {
	for name, c := range map[string]struct {
		fault  func(tid int) error
		want   Verdict
		limits []string
	}{
		"none":    {func(int) error { return nil }, Pass, looseLimits},
		"killed":  {func(tid int) error { return unix.Kill(tid, unix.SIGKILL) }, Incomplete, looseLimits},
		"reniced": {func(tid int) error { return unix.Setpriority(unix.PRIO_PROCESS, tid, 19) }, Incomplete, looseLimits},
		"stopped": {func(tid int) error {
			err := unix.Kill(tid, unix.SIGSTOP)
			time.Sleep(faultStall)
			return errors.Join(err, unix.Kill(tid, unix.SIGCONT))
		}, Fail, tightLimits},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := startChildRun(t, Isolated)
			v.sleepUntil(50 * time.Millisecond)
			v.inTime(t)
			testenv.Check(t, c.fault(v.tid))
			expectVerdict(t, v.result(t), c.want, c.limits...)
		})
	}
}

func TestFaultNone(t *testing.T) {
	forEachMethod(t, func(t *testing.T, v *childRun, _ Method) { expectVerdict(t, v.result(t), Pass, looseLimits...) })
}

func TestFaultStall(t *testing.T) {
	// Each stall outlasts what is left of the window by 300 ms, or ends inside it.
	for name, from := range map[string]time.Duration{"start": -time.Second, "middle": 50 * time.Millisecond, "end": 300 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			forEachMethod(t, func(t *testing.T, v *childRun, method Method) {
				length := faultStall
				if name != "end" {
					length = 300 * time.Millisecond
				}
				v.sleepUntil(from)
				_ = unix.Kill(v.pid, unix.SIGSTOP)
				v.inTime(t)
				time.Sleep(length)
				testenv.Check(t, unix.Kill(v.pid, unix.SIGCONT))
				r := v.result(t)
				expectVerdict(t, r, Fail, tightLimits...)
				if method != Relative {
					expectVerdict(t, r, Fail, "max=200ms", "p99=200ms", "mean=10ms", "missed=0", "missed=5%")
					got := r.Threads[0]
					if got.Deadlines() != 40 || got.Finish.Count != 40 {
						t.Errorf("%v deadlines and %v finishes, want 40", got.Deadlines(), got.Finish.Count)
					}
				}
			})
		})
	}
}

func TestFaultRescheduled(t *testing.T) {
	faults := map[string]func(t *testing.T, tid int) error{
		"moved from CPU": func(t *testing.T, tid int) error {
			testenv.CPUs(t, 2)
			var first unix.CPUSet
			first.Set(testenv.Must(rt.InheritedCPUs())[0])
			return unix.SchedSetaffinity(tid, &first)
		},
		"policy other to batch": func(_ *testing.T, tid int) error {
			return unix.SchedSetAttr(tid, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: 19}, 0)
		},
		"from nice": func(_ *testing.T, tid int) error { return unix.Setpriority(unix.PRIO_PROCESS, tid, 19) },
	}
	for words, fault := range faults {
		t.Run(words, func(t *testing.T) {
			forEachMethod(t, func(t *testing.T, v *childRun, _ Method) {
				v.sleepUntil(50 * time.Millisecond)
				err := fault(t, v.tid)
				v.inTime(t)
				testenv.Check(t, err)
				r := v.result(t)
				expectVerdict(t, r, Incomplete, looseLimits...)
				if r.Ending != Disturbed || !strings.Contains(strings.Join(r.Notes, " "), words) {
					t.Errorf("ending %v, notes %q", r.Ending, r.Notes)
				}
			})
		})
	}
}

// A debugger stops the one thread for good. The run must end without it. Only the
// sampler is sure to hold none of the runtime's locks then.
func TestFaultStoppedThread(t *testing.T) {
	t.Parallel()
	if testenv.Race {
		t.Skip("under the race detector the sampler is ordinary Go, and stopping it can stop the runtime")
	}
	for _, method := range []Method{Absolute, Relative} {
		t.Run(string(method), func(t *testing.T) {
			t.Parallel()
			runtime.LockOSThread() // a tracer is a thread, and this one ends with the test
			v := startChildRun(t, method)
			v.sleepUntil(50 * time.Millisecond)
			if err := unix.PtraceSeize(v.tid); err != nil {
				t.Skipf("needs permission to trace a child: %v", err)
			}
			defer func() {
				_ = unix.Kill(v.pid, unix.SIGKILL)
				for { // a traced thread must be reaped before its process can be
					var status unix.WaitStatus
					if _, err := unix.Wait4(v.tid, &status, unix.WALL, nil); err != nil || !status.Stopped() {
						return
					}
				}
			}()
			testenv.Check(t, unix.PtraceInterrupt(v.tid))
			v.inTime(t)
			r := v.result(t)
			expectVerdict(t, r, Incomplete, looseLimits...)
			expectVerdict(t, r, Fail, append(tightLimits, "max=1s")...)
			got := r.Threads[0]
			if method == Absolute && got.Deadlines() != 40 {
				t.Errorf("%v deadlines, want 40", got.Deadlines())
			}
		})
	}
}

func TestWorkAcrossTheEndIsFinished(t *testing.T) {
	for _, method := range allMethods {
		c := Config{Rate: ticker.Every(50 * time.Millisecond), Duration: 50 * time.Millisecond, Work: 100 * time.Millisecond}
		c.Method, c.Policy, c.CPUs = method, rt.Other, lastCPU()
		c.Trace = TraceOff
		r := testenv.Must(Measure(t.Context(), c))
		expectVerdict(t, r, Pass, "work.max=1h")
		expectVerdict(t, r, Fail, "work.max=50ms", "finish.max=50ms")
	}
}

func TestWorkCutShortIsALowerBound(t *testing.T) {
	for _, method := range []Method{Absolute, Callback} {
		ctx, stop := context.WithCancel(t.Context())
		config := Config{Rate: ticker.Every(time.Millisecond), Work: time.Minute, Method: method, Policy: rt.Other, CPUs: lastCPU()}
		config.Trace = TraceOff
		run := testenv.Must(Start(ctx, config))
		time.AfterFunc(300*time.Millisecond, stop)
		r := testenv.Must(run.Wait())
		expectVerdict(t, r, Incomplete, "work.max=1h", "finish.max=1h")
		expectVerdict(t, r, Fail, "finish.max=500ms")
	}
}

func TestRecorderNoticesAChangeOfPolicy(t *testing.T) {
	var recorder Recorder
	calls := 0
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // so that the altered thread ends with this goroutine
		done <- ticker.Run(t.Context(), ticker.Every(2*time.Millisecond), recorder.Wrap("task", func(ticker.Tick) error {
			calls++
			switch calls {
			case 3:
				return unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_BATCH}, 0)
			case 10:
				return ticker.Stop
			}
			return nil
		}))
	}()
	testenv.Check(t, <-done)
	expectVerdict(t, recorder.Result(), Incomplete, "max=1h")
}
