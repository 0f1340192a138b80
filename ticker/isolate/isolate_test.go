package isolate_test

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

// asProgram, if set, may take over the test binary to act as a user's program.
var asProgram func()

func TestMain(m *testing.M) {
	if asProgram != nil {
		asProgram()
	}
	isolate.Main()
	os.Exit(m.Run())
}

type (
	child   = isolate.Child[int64, int64]
	process = isolate.Process[int64, int64]
)

// everyMillisecond adds a wrapped task.
func everyMillisecond(c *child, do func(ticker.Tick) error) error {
	_, err := c.Loop.Add(ticker.Task{Rate: ticker.Every(time.Millisecond), Do: c.Wrap("work", do)})
	return err
}

// inChildAndInProcess runs a test on the real clock, and so on Linux in a child, and in a bubble, and so in this process.
func inChildAndInProcess(t *testing.T, test func(*testing.T)) {
	t.Run("real", test)
	t.Run("virtual", func(t *testing.T) { synctest.Test(t, test) })
}

// start starts a job, which ends with the test.
func start(t *testing.T, job *isolate.Job[int64, int64], c isolate.Config) (*process, context.CancelFunc) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	p, err := job.Start(ctx, c)
	testenv.Check(t, err)
	t.Cleanup(func() { _ = p.Wait() })
	return p, cancel
}

func receiveAll(t *testing.T, p *process) (values []int64) {
	t.Helper()
	for {
		v, err := p.Receive(t.Context())
		if errors.Is(err, io.EOF) {
			return values
		}
		testenv.Check(t, err)
		values = append(values, v)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

// echo negates what it is given, and sends -1 as it ends.
var echo = isolate.Define("echo", func(c *child) error {
	c.Defer(func() error {
		c.Send(-1)
		return nil
	})
	return everyMillisecond(c, func(ticker.Tick) error {
		for v, ok := c.Receive(); ok; v, ok = c.Receive() {
			c.Send(-v)
		}
		v, ok := c.Latest()
		if ok {
			c.Set(-v)
		}
		return nil
	})
})

func TestValuesTravelBothWaysAndCancellingEndsInOrder(t *testing.T) {
	inChildAndInProcess(t, func(t *testing.T) {
		p, cancel := start(t, echo, isolate.Config{Capacity: 3})
		for i := range int64(20) {
			testenv.Check(t, p.Send(t.Context(), i))
			got := testenv.Must(p.Receive(t.Context()))
			if got != -i {
				t.Fatalf("sent %d, got %d", i, got)
			}
		}
		if v, ok := p.Latest(); ok {
			t.Errorf("an unset slot holds %d", v)
		}
		p.Set(6)
		p.Set(7)
		for v, _ := p.Latest(); v != -7; v, _ = p.Latest() {
			time.Sleep(time.Millisecond)
		}
		cancel()
		if err := p.Wait(); !errors.Is(err, context.Canceled) {
			t.Errorf("Wait: %v", err)
		}
		got := receiveAll(t, p)
		if !slices.Equal(got, []int64{-1}) {
			t.Errorf("the last values are %v", got)
		}
		if err := p.Send(t.Context(), 1); !errors.Is(err, isolate.ErrEnded) {
			t.Errorf("Send after the end: %v", err)
		}
	})
}

var flood = isolate.Define("flood", func(c *child) error {
	for i := range int64(10) {
		c.Send(i)
	}
	return nil
})

func TestFullAndEmptyRings(t *testing.T) {
	inChildAndInProcess(t, func(t *testing.T) {
		p, _ := start(t, flood, isolate.Config{Capacity: 3})
		if p.Dropped() != 7 {
			t.Errorf("dropped %d of 10, with room for 3", p.Dropped())
		}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		for i := range int64(3) {
			testenv.Check(t, p.Send(ctx, i))
			got := testenv.Must(p.Receive(ctx))
			if got != i {
				t.Errorf("value %d is %d", i, got)
			}
		}
		_, errReceive := p.Receive(ctx)
		errSend := p.Send(ctx, 0)
		if !errors.Is(errReceive, context.DeadlineExceeded) || !errors.Is(errSend, context.DeadlineExceeded) {
			t.Errorf("Receive: %v; Send: %v", errReceive, errSend)
		}
	})
}

var errOverheated = errors.New("overheated")

// endingJob sends 1 and 2, and then ends as its argument says.
var endingJob = isolate.Define("ending", func(c *child) error {
	how := c.Args[0]
	switch how {
	case "setup error":
		_ = everyMillisecond(c, func(ticker.Tick) error { return nil })
		return errOverheated
	case "setup panic":
		panic("no device")
	}
	c.Wrap("unused", func(ticker.Tick) error { return nil })
	return everyMillisecond(c, func(ticker.Tick) error {
		c.Send(1)
		c.Send(2)
		switch how {
		case "error":
			_, err := os.Open("no such file")
			return errors.Join(errOverheated, err)
		case "panic":
			panic("out of range")
		case "exit":
			os.Exit(0)
		case "crash":
			go panic("in another goroutine")
			time.Sleep(time.Hour)
		}
		return ticker.Stop
	})
})

type calls []isolate.Call

func (c *calls) Record(call isolate.Call) { *c = append(*c, call) }

// endWith runs the ending job, checks that its values and its last records arrive, and returns its error.
func endWith(t *testing.T, how string, died bool) error {
	t.Helper()
	var got calls
	p, _ := start(t, endingJob, isolate.Config{Args: []string{how}, Recorder: &got})
	err := p.Wait()
	values := receiveAll(t, p)
	if !slices.Equal(values, []int64{1, 2}) {
		t.Errorf("%s: received %v", how, values)
	}
	for task, name := range []string{"unused", "work"} {
		end := got[len(got)-2+task]
		if !end.End || end.Task != task || end.Name != name || end.Died != died {
			t.Errorf("%s: task %d ends with %+v", how, task, end)
		}
	}
	return err
}

func TestTheCauseReachesWait(t *testing.T) {
	inChildAndInProcess(t, func(t *testing.T) {
		testenv.Check(t, endWith(t, "stop", false))
		err := endWith(t, "error", false)
		if !errors.Is(err, errOverheated) || !errors.Is(err, os.ErrNotExist) || errors.Is(err, io.EOF) {
			t.Errorf("the error lost its identity: %v", err)
		}
		err = endWith(t, "panic", false)
		wantError(t, err, "panic: out of range")
		wantError(t, err, "isolate_test.go")
	})
}

func TestSetupFailsStart(t *testing.T) {
	inChildAndInProcess(t, func(t *testing.T) {
		_, err := endingJob.Start(t.Context(), isolate.Config{Args: []string{"setup error"}})
		if !errors.Is(err, errOverheated) {
			t.Errorf("got %v", err)
		}
		_, err = endingJob.Start(t.Context(), isolate.Config{Args: []string{"setup panic"}})
		wantError(t, err, "panic: no device")
	})
}

func startError[In, Out any](t *testing.T, c isolate.Config, j *isolate.Job[In, Out]) error {
	_, err := j.Start(t.Context(), c)
	return err
}

type withTimestamp struct{ Samples [2]struct{ At time.Time } }

var (
	withTime   = isolate.Define("time", func(*isolate.Child[int, withTimestamp]) error { return nil })
	withString = isolate.Define("string", func(*isolate.Child[string, int]) error { return nil })
	twin       = isolate.Define("twin", func(*child) error { return nil })
	_          = isolate.Define("twin", func(*isolate.Child[bool, bool]) error { return nil })
	noSetup    = isolate.Define[int, int]("no setup", nil)
	empty      = isolate.Define("empty", func(c *isolate.Child[struct{}, struct{}]) error {
		c.Send(struct{}{})
		_, err := c.Loop.At(0, func(ticker.Tick) error { return ticker.Stop })
		return err
	})
)

func TestBadInput(t *testing.T) {
	var none isolate.Config
	wantError(t, startError(t, none, withTime), "Out.Samples[i].At.loc, of type *time.Location, holds a pointer")
	wantError(t, startError(t, none, withString), "In, of type string")
	wantError(t, startError(t, none, twin), `job "twin": 2 jobs have this name`)
	wantError(t, startError(t, none, noSetup), "setup function is nil")
	wantError(t, startError(t, isolate.Config{Capacity: -1}, echo), "capacity -1")
	wantError(t, startError(t, isolate.Config{Capacity: 1 << 30}, echo), "capacity 1073741824")
	wantError(t, startError(t, isolate.Config{Spin: -5}, echo), "negative")
	wantError(t, startError(t, isolate.Config{Files: []*os.File{nil}}, echo), "file 0 is nil")
}

func TestValuesOfNoSize(t *testing.T) {
	p := testenv.Must(empty.Start(t.Context(), isolate.Config{}))
	testenv.Check(t, p.Wait())
	_, err := p.Receive(t.Context())
	testenv.Check(t, err)
}

// manyCalls makes more calls than the Recorder's ring holds. On a SimClock the last one overruns.
var manyCalls = isolate.Define("many calls", func(c *child) error {
	return everyMillisecond(c, func(tick ticker.Tick) error {
		clock := c.Loop.Clock.(*ticker.SimClock)
		clock.Spend(time.Microsecond)
		if tick.Index < 99_999 {
			return nil
		}
		clock.Spend(3 * time.Millisecond)
		return ticker.Stop
	})
})

func TestAVirtualClockLosesNoCall(t *testing.T) {
	var got calls
	p, _ := start(t, manyCalls, isolate.Config{Clock: ticker.NewSimClock(0), Recorder: &got})
	testenv.Check(t, p.Wait())
	if len(got) != 100_001 || p.PID() != os.Getpid() {
		t.Fatalf("%d records from process %d", len(got), p.PID())
	}
	for i, call := range got[:99_999] {
		if call.Tick.Index != int64(i) || call.Work != time.Microsecond || call.Lost != 0 || call.CPU != -1 || call.End {
			t.Fatalf("call %d is %+v", i, call)
		}
	}
	end := got[100_000]
	if !end.End || end.Overdue != 2001*time.Microsecond {
		t.Errorf("the last record is %+v", end)
	}
}

// firstValue sends what Latest has in setup.
var firstValue = isolate.Define("first value", func(c *child) error {
	if v, ok := c.Latest(); ok {
		c.Send(v)
	}
	return everyMillisecond(c, func(ticker.Tick) error { return ticker.Stop })
})

func TestStartWithReachesSetup(t *testing.T) {
	inChildAndInProcess(t, func(t *testing.T) {
		p := testenv.Must(firstValue.StartWith(t.Context(), isolate.Config{}, 42))
		testenv.Check(t, p.Wait())
		got := receiveAll(t, p)
		if !slices.Equal(got, []int64{42}) {
			t.Errorf("setup saw %v", got)
		}
	})
}
