package ticker

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/testing/pty"
	"github.com/takt/takt/internal/testing/testenv"
)

type watchable interface {
	io.ReadCloser
	syscall.Conn
}

// everyKindOfLink returns the ends of a pipe, a UDP socket, a Unix socket and a pseudo-terminal.
func everyKindOfLink(t *testing.T) (readers []watchable, writers []io.WriteCloser) {
	r, w := pipe(t)
	udp := testenv.Must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	pair := testenv.Must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0))
	readers = []watchable{r, udp, os.NewFile(uintptr(pair[0]), "unix")}
	writers = []io.WriteCloser{w, testenv.Must(net.Dial("udp", udp.LocalAddr().String())), os.NewFile(uintptr(pair[1]), "unix")}
	if device, port, err := pty.Open(); err == nil {
		readers = append(readers, device)
		writers = append(writers, port)
	}
	t.Cleanup(func() {
		for i := range readers {
			_, _ = readers[i].Close(), writers[i].Close()
		}
	})
	return readers, writers
}

// runInBackground runs the loops until the returned function is called.
func runInBackground(t *testing.T, loops ...*Loop) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	for _, l := range loops {
		group.Go(func() { _ = l.Run(ctx) })
	}
	return func() {
		cancel()
		group.Wait()
	}
}

func checkInputIsNoticedWhenWritten(t *testing.T, l *Loop, pass func(time.Duration)) {
	readers, writers := everyKindOfLink(t)
	var got, want []string
	for i, r := range readers {
		testenv.Must(l.Watch(r, func(k Tick) error {
			got = append(got, fmt.Sprint(i, " at ", int64(k.Due)))
			_, err := r.Read(make([]byte, 1))
			return err
		}))
	}
	stop := runInBackground(t, l)
	for range 50 {
		for i := range writers {
			testenv.Must(writers[len(writers)-1-i].Write([]byte("?")))
			want = append(want, fmt.Sprint(i, " at ", int64(l.Now())))
		}
		pass(3 * ms)
	}
	stop()
	if !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestVirtualInputIsNoticedWhenWritten(t *testing.T) {
	stepped := func(t *testing.T) {
		clock := NewSteppedClock(0)
		checkInputIsNoticedWhenWritten(t, &Loop{Clock: clock}, clock.Step)
	}
	t.Run("stepped", stepped)
	t.Run("stepped in a bubble", func(t *testing.T) { synctest.Test(t, stepped) })
	t.Run("bubble", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { checkInputIsNoticedWhenWritten(t, new(Loop), time.Sleep) })
	})
}

func TestVirtualLoopsWriteInAFixedOrder(t *testing.T) {
	r, w := pipe(t)
	clock := NewSimClock(0)
	loops := []*Loop{{Clock: clock}, {Clock: clock}, {Clock: clock}}
	for i, l := range loops[:2] {
		testenv.Must(l.Add(Task{Rate: Every(ms), Do: func(Tick) error {
			_, err := fmt.Fprint(w, i)
			return err
		}}))
	}
	calls := 0
	testenv.Must(loops[2].Watch(r, func(k Tick) error {
		var b [1]byte
		_, err := r.Read(b[:])
		if int(b[0]-'0') != calls%2 || time.Duration(k.Start) != time.Duration(calls/2)*ms {
			t.Errorf("call %d read %q at %d", calls, b, k.Start)
		}
		calls++
		if calls == 100 {
			return Stop
		}
		return err
	}))
	defer runInBackground(t, loops[:2]...)()
	run(t, loops[2])
}

func TestVirtualLoopsAnswerEachOther(t *testing.T) {
	// pingPong returns when the tenth message was noticed.
	pingPong := func(t *testing.T, clock Clock, pass func(time.Duration)) (took time.Duration) {
		r1, w1 := pipe(t)
		r2, w2 := pipe(t)
		loops := []*Loop{{Clock: clock}, {Clock: clock}}
		begin := clock.Now()
		for i, link := range [][2]*os.File{{r1, w2}, {r2, w1}} {
			left := 5
			testenv.Must(loops[i].Watch(link[0], func(k Tick) error {
				left--
				if i == 1 && left == 0 {
					took = k.Due.Sub(begin)
					return Stop
				}
				testenv.Must(link[1].WriteString("a"))
				return read(link[0])
			}))
		}
		defer runInBackground(t, loops...)()
		testenv.Must(w1.WriteString("a"))
		pass(time.Second)
		return took
	}
	clock := NewSteppedClock(0)
	took := pingPong(t, clock, clock.Step)
	if took != 0 {
		t.Errorf("on a stepped clock it took %v", took)
	}
	synctest.Test(t, func(t *testing.T) {
		took := pingPong(t, GoTimers, time.Sleep)
		if took != 9*ms {
			t.Errorf("in a bubble it took %v", took)
		}
	})
}

func TestVirtualHangUpGivesOneCallAndCloseEndsTheWatch(t *testing.T) {
	r, w := pipe(t)
	clock := NewSteppedClock(0)
	l := &Loop{Clock: clock}
	calls := 0
	h := testenv.Must(l.Watch(r, func(Tick) error {
		calls++
		_ = read(r)
		return nil
	}))
	defer runInBackground(t, l)()
	testenv.Must(w.WriteString("ab"))
	testenv.Check(t, w.Close())
	clock.Step(time.Hour)
	testenv.Check(t, r.Close())
	clock.Step(0)
	if calls != 3 || !h.Ended() {
		t.Errorf("%d calls, ended %v", calls, h.Ended())
	}
}

func TestVirtualWatchIsServedBesideAnOverrunningTask(t *testing.T) {
	r, w := pipe(t)
	clock := NewSimClock(0)
	l := &Loop{Clock: clock}
	testenv.Must(l.Add(Task{Rate: Every(ms), Do: func(Tick) error {
		clock.Spend(2 * ms)
		_, err := w.WriteString("a")
		return err
	}}))
	testenv.Must(l.Watch(r, func(Tick) error { return Stop }))
	run(t, l)
}

func TestVirtualLoopWakesForInputFromOutside(t *testing.T) {
	test := func(t *testing.T) {
		r, w := pipe(t)
		l := &Loop{Clock: NewSimClock(0)}
		testenv.Must(l.Watch(r, func(Tick) error { return Stop }))
		time.AfterFunc(5*ms, func() { _, _ = w.WriteString("a") })
		run(t, l)
		if l.Now() != 0 {
			t.Errorf("the clock moved to %d", l.Now())
		}
	}
	test(t)
	synctest.Test(t, test)
}

func TestAnIdleWatchIsCheapInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, _ := pipe(t)
		l := new(Loop)
		testenv.Must(l.Watch(r, func(Tick) error { return Stop }))
		defer runInBackground(t, l)()
		time.Sleep(100 * 365 * 24 * time.Hour)
	})
}
