package isolate_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

func TestADeathReachesWait(t *testing.T) {
	wantError(t, endWith(t, "exit", true), "its process died: exit status 0")
	wantError(t, endWith(t, "crash", true), "panic: in another goroutine")
	for signal, words := range map[syscall.Signal]string{syscall.SIGKILL: "died: signal: killed", syscall.SIGTERM: "terminated"} {
		p, _ := start(t, echo, isolate.Config{})
		testenv.Check(t, syscall.Kill(p.PID(), signal))
		wantError(t, p.Wait(), words)
		inOrder := slices.Equal(receiveAll(t, p), []int64{-1})
		if inOrder != (signal == syscall.SIGTERM) {
			t.Errorf("%v: ended in order: %v", signal, inOrder)
		}
	}
}

var stuck = isolate.Define("stuck", func(*child) error {
	time.Sleep(time.Hour)
	return nil
})

func TestAStuckJobIsKilled(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := stuck.Start(ctx, isolate.Config{})
	wantError(t, err, "was killed")
}

func TestAJobDefinedTooLate(t *testing.T) {
	late := isolate.Define(fmt.Sprint("late ", rt.Now()), func(*child) error { return nil })
	wantError(t, startError(t, isolate.Config{}, late), "call Define at package level")
}

func TestAJobOutlivesTheThreadThatStartedIt(t *testing.T) {
	started := make(chan *process)
	go func() {
		runtime.LockOSThread() // and so the thread ends with the goroutine
		started <- testenv.Must(echo.Start(t.Context(), isolate.Config{}))
	}()
	p := <-started
	t.Cleanup(func() { _ = p.Wait() })
	time.Sleep(50 * time.Millisecond)
	testenv.Check(t, p.Send(t.Context(), 1))
	_, err := p.Receive(t.Context())
	testenv.Check(t, err)
}

var watchingJob = isolate.Define("watcher", func(c *child) error {
	_, err := c.Loop.Watch(c.Files[0], func(ticker.Tick) error {
		var b [1]byte
		_, err := c.Files[0].Read(b[:])
		c.Send(int64(b[0]))
		return err
	})
	return err
})

func TestDescriptorsPassAndNoneIsLeft(t *testing.T) {
	r, w, err := os.Pipe()
	testenv.Check(t, err)
	defer r.Close()
	before := len(testenv.Must(os.ReadDir("/proc/self/fd")))
	p, _ := start(t, watchingJob, isolate.Config{Files: []*os.File{r}})
	testenv.Check(t, r.SetReadDeadline(time.Now().Add(time.Millisecond)))
	if _, err := r.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the parent's file has lost its deadlines: %v", err)
	}
	testenv.Must(w.Write([]byte{42}))
	got := testenv.Must(p.Receive(t.Context()))
	if got != 42 {
		t.Errorf("the job read %d", got)
	}
	testenv.Check(t, w.Close())
	if err := p.Wait(); !errors.Is(err, io.EOF) {
		t.Errorf("Wait: %v", err)
	}
	after := len(testenv.Must(os.ReadDir("/proc/self/fd")))
	if after > before-1 {
		t.Errorf("%d descriptors are open, of %d less one", after, before)
	}
}

// threadsOn counts the threads of a process that may run on a CPU.
func threadsOn(pid, cpu int) (n int) {
	for _, thread := range testenv.Must(os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))) {
		var cpus unix.CPUSet
		err := unix.SchedGetaffinity(testenv.Must(strconv.Atoi(thread.Name())), &cpus)
		if err == nil && cpus.IsSet(cpu) {
			n++
		}
	}
	return n
}

func TestTheJobHasItsCPUToItself(t *testing.T) {
	testenv.CPUs(t, 2)
	for policy, thread := range map[rt.Policy]rt.Config{rt.Other: {Exclusive: true}, rt.FIFO: {Priority: 10}} {
		t.Run(string(policy), func(t *testing.T) {
			if policy == rt.FIFO {
				testenv.RealTime(t)
			}
			cpu := slices.Max(testenv.Must(rt.InheritedCPUs()))
			procs := runtime.GOMAXPROCS(0)
			var got calls
			p, cancel := start(t, echo, isolate.Config{Thread: thread, Recorder: &got})
			ours, theirs := threadsOn(os.Getpid(), cpu), threadsOn(p.PID(), cpu)
			if ours != 0 || theirs != 1 || runtime.GOMAXPROCS(0) != procs {
				t.Errorf("CPU %d is open to %d of our threads and %d of the job's; we have %d Ps", cpu, ours, theirs, runtime.GOMAXPROCS(0))
			}
			testenv.Check(t, p.Send(t.Context(), 1))
			testenv.Must(p.Receive(t.Context()))
			cancel()
			_ = p.Wait()
			if threadsOn(os.Getpid(), cpu) == 0 {
				t.Error("the CPU was not given back")
			}
			if got[0].CPU != cpu || got[0].Policy != policy || got[0].Priority != thread.Priority || got[0].End {
				t.Errorf("the first call is %+v", got[0])
			}
		})
	}
}

func TestARefusedSettingFailsStart(t *testing.T) {
	_, err := echo.Start(t.Context(), isolate.Config{Thread: rt.Config{CPUs: rt.CPUSet{4000}, Exclusive: true}})
	refusal, ok := errors.AsType[*rt.SettingError](err)
	if !ok || refusal.Remedy == "" || !errors.Is(err, syscall.EINVAL) {
		t.Errorf("got %v", err)
	}
}

var garbage []byte

// allocatingJob sends its count of collections and its peak memory, after it has allocated a number of megabytes.
var allocatingJob = isolate.Define("collecting", func(c *child) error {
	megabytes := testenv.Must(strconv.Atoi(c.Args[0]))
	_, err := c.Loop.At(1, func(ticker.Tick) error {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range megabytes {
			garbage = make([]byte, 1<<20)
			time.Sleep(500 * time.Microsecond) // or a short stall of the collector would let the heap overshoot
		}
		runtime.ReadMemStats(&after)
		c.Send(int64(after.NumGC - before.NumGC))
		c.Send(int64(after.HeapSys >> 20))
		c.Send(int64(debug.SetGCPercent(-1)))
		return ticker.Stop
	})
	return err
})

func TestTheChildCollectsOnlyAfterAllocating(t *testing.T) {
	t.Setenv("GOMAXPROCS", "1")
	t.Setenv("GOGC", "1")
	t.Setenv("GOMEMLIMIT", "1MiB")
	p, _ := start(t, allocatingJob, isolate.Config{Args: []string{"8"}})
	little := receiveAll(t, p)
	if little[0] != 0 || little[2] != -1 {
		t.Errorf("8 MB took %d collections; GOGC is %d, and only -1 stops the periodic ones", little[0], little[2])
	}
	t.Setenv("GOGC", "off")
	t.Setenv("GOMEMLIMIT", "off")
	p, _ = start(t, allocatingJob, isolate.Config{Args: []string{"1000"}})
	got := receiveAll(t, p)
	report := t.Logf
	if got[0] < 2 || got[0] > 200 || got[1] > 500 {
		report = t.Errorf
	}
	report("1000 MB took %d collections and a heap of %d MB", got[0], got[1])
}

// hotPath sends how often all that a callback does with its Child allocates.
var hotPath = isolate.Define("hot path", func(c *child) error {
	work := c.Wrap("work", func(ticker.Tick) error {
		c.Receive()
		c.Latest()
		c.Set(1)
		c.Send(1)
		return nil
	})
	_, err := c.Loop.At(1, func(tick ticker.Tick) error {
		allocations := testing.AllocsPerRun(100, func() {
			tick.Start = tick.Start.Add(time.Second) // so that the settings are read each time
			_ = work(tick)
		})
		c.Set(int64(allocations))
		return ticker.Stop
	})
	return err
})

func TestTheChildDoesNotAllocate(t *testing.T) {
	p, _ := start(t, hotPath, isolate.Config{Recorder: new(calls)})
	testenv.Check(t, p.Wait())
	if allocations, ok := p.Latest(); !ok || allocations != 0 {
		t.Errorf("%d allocations a call (%v)", allocations, ok)
	}
}

// burst makes more calls at once than the Recorder's ring holds, and then sends a value.
var burst = isolate.Define("burst", func(c *child) error {
	work := c.Wrap("work", func(ticker.Tick) error { return nil })
	_, err := c.Loop.At(1, func(tick ticker.Tick) error {
		for range 100_000 {
			_ = work(tick)
		}
		c.Send(1)
		return ticker.Stop
	})
	return err
})

type stalledRecorder struct {
	calls
	resume chan struct{}
}

func (r *stalledRecorder) Record(c isolate.Call) {
	<-r.resume
	r.calls.Record(c)
}

func TestEveryCallIsRecordedOrCountedAsLost(t *testing.T) {
	r := &stalledRecorder{resume: make(chan struct{})}
	p, _ := start(t, burst, isolate.Config{Recorder: r})
	receiveAll(t, p)
	close(r.resume)
	testenv.Check(t, p.Wait())
	recorded := len(r.calls) - 1
	lost := r.calls[recorded].Lost
	if lost == 0 || int64(recorded)+lost != 100_000 {
		t.Errorf("%d calls were recorded and %d lost", recorded, lost)
	}
}

// spawner runs this binary as a program, and ends with what that printed.
var spawner = isolate.Define("spawner", func(*child) error {
	cmd := exec.Command("/proc/self/exe")
	cmd.Env = append(os.Environ(), programVariable+"=descriptors")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.CombinedOutput()
	return errors.Join(errors.New(string(out)), err)
})

func TestAGrandchildIsNoJob(t *testing.T) {
	wantError(t, startError(t, isolate.Config{}, spawner), "no job; 0 inherited")
}

// sendingJob sends batches of 1000 values, and sets the slot to the mean nanoseconds of a batch.
var sendingJob = isolate.Define("sending", func(c *child) error {
	var total, batches int64
	return everyMillisecond(c, func(ticker.Tick) error {
		begin := rt.Now()
		for i := range int64(1000) {
			c.Send(i)
		}
		total += int64(rt.Now().Sub(begin))
		batches++
		c.Set(total / batches)
		return nil
	})
})

// BenchmarkSend reports the cost of Send in the child, while the parent receives.
func BenchmarkSend(b *testing.B) {
	p := testenv.Must(sendingJob.Start(b.Context(), isolate.Config{}))
	b.Cleanup(func() { _ = p.Wait() })
	for b.Loop() {
		testenv.Must(p.Receive(b.Context()))
	}
	batch, _ := p.Latest()
	b.ReportMetric(float64(batch)/1000, "ns/op")
}

func TestADeathIsReportedAlthoughEveryTaskHadEnded(t *testing.T) {
	var got calls
	p, _ := start(t, addedTwice, isolate.Config{Recorder: &got, Args: []string{"exit"}})
	wantError(t, p.Wait(), "died")
	if !slices.Equal(kindsOf(got), []string{aCall, aRemoval, aCall, aRemoval, "0 work end=true removed=false died=true"}) {
		t.Errorf("got %q", kindsOf(got))
	}
}

// endsInAFullRing fills the Recorder's ring, and removes the task. Another one goes on.
var endsInAFullRing = isolate.Define("ends in a full ring", func(c *child) error {
	work := c.Wrap("removed", func(ticker.Tick) error { return nil })
	_, err := c.Loop.At(1, func(tick ticker.Tick) error {
		for range 100_000 {
			_ = work(tick)
		}
		return nil
	})
	return errors.Join(err, everyMillisecond(c, func(ticker.Tick) error {
		c.Send(1)
		return nil
	}))
})

type recorderFunc func(isolate.Call)

func (f recorderFunc) Record(c isolate.Call) { f(c) }

func TestAnEndThatFoundTheRingFullComesWhileTheJobRuns(t *testing.T) {
	resume, removed := make(chan struct{}), make(chan struct{})
	p, _ := start(t, endsInAFullRing, isolate.Config{Recorder: recorderFunc(func(c isolate.Call) {
		<-resume
		if c.Removed {
			close(removed)
		}
	})})
	testenv.Must(p.Receive(t.Context()))
	close(resume)
	select {
	case <-removed:
	case <-time.After(20 * time.Second):
		t.Error("the end never came")
	}
}
