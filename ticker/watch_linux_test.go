package ticker

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
)

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	testenv.Check(t, err)
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return r, w
}

func run(t *testing.T, l *Loop) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	testenv.Check(t, l.Run(ctx))
}

func TestWatchReadsEverythingThenOneHangUp(t *testing.T) {
	for _, spin := range []time.Duration{0, SpinAuto} {
		r, w := pipe(t)
		l, got := &Loop{Spin: spin}, ""
		sent := l.Now()
		testenv.Must(l.Watch(r, func(k Tick) error {
			if k.Due < sent || k.Start < k.Due {
				t.Errorf("sent at %d: %+v", sent, k)
			}
			var b [1]byte
			if _, err := r.Read(b[:]); errors.Is(err, io.EOF) {
				b[0] = '.'
				stopAt(l, time.Duration(l.Now().Add(10*ms)))
			}
			got += string(b[:])
			return nil
		}))
		time.AfterFunc(2*ms, func() { _, _ = w.WriteString("abc"); _ = w.Close() })
		run(t, l)
		if got != "abc." {
			t.Errorf("spin %v: read %q", spin, got)
		}
	}
}

func TestWatchIsServedBesideAnOverrunningTask(t *testing.T) {
	r, w := pipe(t)
	l := new(Loop)
	testenv.Must(l.Add(Task{Rate: Every(1), Do: func(Tick) error { return nil }}))
	testenv.Must(l.Watch(r, func(Tick) error { return Stop }))
	time.AfterFunc(2*ms, func() { _, _ = w.WriteString("a") })
	run(t, l)
}

func TestRemovedOrClosedWatchIsNotCalled(t *testing.T) {
	for _, remove := range []bool{true, false} {
		r, w := pipe(t)
		l, calls := new(Loop), 0
		var h *Handle
		h = testenv.Must(l.Watch(r, func(Tick) error { // leaves the data unread
			calls++
			stopAt(l, time.Duration(l.Now().Add(10*ms)))
			if remove {
				return h.Remove()
			}
			return r.Close()
		}))
		testenv.Must(w.WriteString("a"))
		run(t, l)
		if calls != 1 {
			t.Errorf("removed %v: %d calls", remove, calls)
		}
	}
}

func TestWatchRefusals(t *testing.T) {
	r, _ := pipe(t)
	file, do := testenv.Must(os.Create(t.TempDir()+"/f")), func(Tick) error { return nil }
	defer file.Close()
	if _, err := new(Loop).Watch(file, do); err == nil || !strings.Contains(err.Error(), "regular file") {
		t.Errorf("a file: %v", err)
	}
	if _, err := (&Loop{Clock: GoTimers}).Watch(r, do); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Go's timers, outside a bubble: %v", err)
	}
}

func TestWatchIsNotCalledForWhatAnotherCallTook(t *testing.T) {
	r1, w1 := pipe(t)
	r2, w2 := pipe(t)
	l, calls := new(Loop), 0
	testenv.Must(l.Watch(r1, func(Tick) error { return errors.New("this watch was replaced") }))
	for _, r := range []*os.File{r1, r2} {
		testenv.Must(l.Watch(r, func(Tick) error {
			calls++
			stopAt(l, time.Duration(l.Now().Add(10*ms)))
			return errors.Join(r1.SetReadDeadline(time.Now().Add(time.Second)), read(r1), read(r2))
		}))
	}
	testenv.Must(w1.WriteString("a"))
	testenv.Must(w2.WriteString("a"))
	run(t, l)
	if calls != 1 {
		t.Errorf("%d calls", calls)
	}
}

func read(f *os.File) error {
	_, err := f.Read(make([]byte, 1))
	return err
}

func TestClosedWatchIsReleased(t *testing.T) {
	r, _ := pipe(t)
	l := new(Loop)
	state := new([1 << 10]byte)
	runtime.AddCleanup(state, func(l *Loop) { stopAt(l, 0) }, l)
	testenv.Must(l.Watch(r, func(Tick) error { state[0]++; return nil }))
	testenv.Must(l.At(l.Now().Add(10*ms), func(Tick) error { return r.Close() }))
	go func() {
		for t.Context().Err() == nil {
			runtime.GC()
			time.Sleep(50 * ms)
		}
	}()
	run(t, l)
}

func TestInputThatCameInTimeGoesBeforeItsTimeout(t *testing.T) {
	for _, spin := range []time.Duration{0, SpinAuto} {
		r, w := pipe(t)
		l := &Loop{Spin: spin}
		testenv.Must(l.Watch(r, func(Tick) error { return Stop }))
		at(l, 0, func() error {
			at(l, time.Duration(l.Now().Add(3*ms)), func() error { return errors.New("the timeout ran first") })
			at(l, 0, func() error { // holds the loop
				_, err := w.WriteString("a")
				time.Sleep(4 * ms)
				return err
			})
			return nil
		})
		run(t, l)
	}
}

func TestEndlessInputDoesNotStarveATimeout(t *testing.T) {
	r, w := pipe(t)
	l := new(Loop)
	testenv.Must(l.Watch(r, func(Tick) error { time.Sleep(ms); return nil })) // leaves the data unread
	testenv.Must(w.WriteString("a"))
	stopAt(l, time.Duration(l.Now().Add(5*ms)))
	run(t, l)
}
