package pace

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/pty"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// streamKinds makes each kind of stream, as its two ends.
var streamKinds = map[string]func() (r, w *os.File, err error){
	"pipe":     os.Pipe,
	"terminal": pty.Open,
	"blocking pipe": func() (r, w *os.File, err error) {
		var fds [2]int
		err = syscall.Pipe2(fds[:], syscall.O_CLOEXEC)
		return os.NewFile(uintptr(fds[0]), "r"), os.NewFile(uintptr(fds[1]), "w"), err
	},
	"socket": func() (r, w *os.File, err error) {
		fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		return os.NewFile(uintptr(fds[0]), "r"), os.NewFile(uintptr(fds[1]), "w"), err
	},
}

func eachStream(t *testing.T, test func(t *testing.T, r, w *os.File)) {
	for name, open := range streamKinds {
		t.Run(name, func(t *testing.T) {
			r, w, err := open()
			if refusal, ok := errors.AsType[*os.PathError](err); ok && refusal.Path == "/dev/ptmx" {
				t.Skipf("needs pseudo-terminals: %v", err)
			}
			testenv.Check(t, err)
			defer r.Close()
			defer w.Close()
			test(t, r, w)
		})
	}
}

func listen(t *testing.T) (*net.UDPConn, netip.AddrPort) {
	conn := testenv.Must(net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { _ = conn.Close() })
	testenv.Check(t, conn.SetReadDeadline(time.Now().Add(30*time.Second)))
	return conn, conn.LocalAddr().(*net.UDPAddr).AddrPort()
}

func dial(t *testing.T, to netip.AddrPort) *net.UDPConn {
	conn := testenv.Must(net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(to)))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func receive(conn *net.UDPConn) []byte {
	b := make([]byte, 1<<16)
	return b[:testenv.Must(conn.Read(b))]
}

func TestStreamArrivesWholeThroughASmallQueue(t *testing.T) {
	eachStream(t, func(t *testing.T, r, w *os.File) {
		data, got := randomBytes(2<<20), make(chan []byte)
		go func() {
			time.Sleep(20 * ms) // the descriptor fills
			b := make([]byte, len(data))
			_, _ = io.ReadFull(r, b)
			got <- b
		}()
		q := testenv.Must(NewQueue(w, QueueConfig{Messages: 5, Bytes: 100_000}))
		testenv.Check(t, w.Close())
		reuse := testenv.Must(os.Create(t.TempDir() + "/reuse")) // takes the closed descriptor's number
		defer reuse.Close()
		random := rand.New(rand.NewPCG(6, 6))
		for rest := data; len(rest) > 0; {
			n := min(random.IntN(100_001)>>random.IntN(12), len(rest))
			testenv.Check(t, q.SendAt(t.Context(), rt.Now().Add(time.Duration(random.IntN(400_000)-200_000)), rest[:n]))
			rest = rest[n:]
		}
		testenv.Check(t, q.Close(t.Context()))
		s := q.Stats()
		if !bytes.Equal(<-got, data) || s.Bytes != int64(len(data)) ||
			s.Unsent != 0 || testenv.Must(reuse.Stat()).Size() != 0 {
			t.Errorf("the bytes differ; %+v", s)
		}
	})
}

func TestCloseGivesUpOnAReaderThatNeverReads(t *testing.T) {
	eachStream(t, func(t *testing.T, _, w *os.File) {
		q := testenv.Must(NewQueue(w, QueueConfig{Messages: 2}))
		ctx, cancel := context.WithTimeout(t.Context(), 100*ms)
		defer cancel()
		testenv.Check(t, errors.Join(q.SendAt(t.Context(), 0, randomBytes(2<<20)), q.SendAt(t.Context(), 0, randomBytes(1))))
		wantError(t, q.SendAt(ctx, 0, randomBytes(1)), "deadline") // pushed back
		wantError(t, q.Close(ctx), "2 messages were not sent: context deadline")
		select {
		case <-q.done:
		case <-time.After(30 * time.Second):
			t.Error("the thread is still writing")
		}
	})
}

func TestWriteErrorEndsAStream(t *testing.T) {
	eachStream(t, func(t *testing.T, r, w *os.File) {
		q := testenv.Must(NewQueue(w, QueueConfig{Messages: 2}))
		testenv.Check(t, r.Close())
		var err error
		for err == nil {
			err = q.SendAt(t.Context(), 0, randomBytes(1))
		}
		wantError(t, err, "has stopped: write")
		if err := q.Close(t.Context()); !errors.Is(err, syscall.EPIPE) && !errors.Is(err, syscall.EIO) {
			t.Errorf("got %v", err)
		}
	})
}

func TestMessagesKeepOrderAndAreNeverEarly(t *testing.T) {
	for _, spin := range []time.Duration{0, ticker.SpinAuto} {
		receiver, address := listen(t)
		q, begin := testenv.Must(NewQueue(dial(t, address), QueueConfig{Spin: spin})), rt.Now()
		times := []time.Duration{20 * ms, 30 * ms, -time.Second, 40 * ms}
		for i, after := range times {
			testenv.Check(t, q.SendAt(t.Context(), begin.Add(after), randomBytes(i)))
		}
		runtime.GC()
		for i, after := range times {
			b := receive(receiver)
			if len(b) != i || rt.Now() < begin.Add(after) {
				t.Errorf("message %d has %d bytes, after %v", i, len(b), rt.Now().Sub(begin))
			}
		}
		testenv.Check(t, q.Close(t.Context()))
		s := q.Stats()
		if s.Sent != 4 || s.QueuedLate == 0 || s.LateMax < time.Second {
			t.Errorf("%+v", s)
		}
	}
}

func TestMaxLateDropsAndCounts(t *testing.T) {
	receiver, address := listen(t)
	q := testenv.Must(NewQueue(dial(t, address), QueueConfig{MaxLate: time.Second}))
	testenv.Check(t, q.SendAt(t.Context(), rt.Now()-2e9, randomBytes(1)))
	testenv.Check(t, q.SendAt(t.Context(), rt.Now(), randomBytes(2)))
	testenv.Check(t, q.Close(t.Context()))
	s := q.Stats()
	if s.Dropped != 1 || s.Sent != 1 || len(receive(receiver)) != 2 {
		t.Errorf("%+v", s)
	}
}

func TestOneBadDestinationDoesNotEndTheStream(t *testing.T) {
	a, toA := listen(t)
	b, toB := listen(t)
	dead, toDead := listen(t)
	from, _ := listen(t)
	testenv.Check(t, dead.Close())
	q := testenv.Must(NewQueue(from, QueueConfig{}))
	wantError(t, q.SendAt(t.Context(), 0, nil), "needs an address")
	wantError(t, q.SendToAt(t.Context(), 0, nil, netip.MustParseAddrPort("[::1]:9")), "IPv4 socket")
	for i, to := range []netip.AddrPort{toDead, toA, toDead, toB} {
		testenv.Check(t, errors.Join(q.SendToAt(t.Context(), 0, randomBytes(70_000), to), q.SendToAt(t.Context(), 0, randomBytes(i), to)))
	}
	wantError(t, q.Close(t.Context()), "4 datagrams were refused, the first with: message too long")
	s := q.Stats()
	if s.Sent != 4 || len(receive(a)) != 1 || len(receive(b)) != 3 {
		t.Errorf("%+v", s)
	}

	q = testenv.Must(NewQueue(dial(t, toDead), QueueConfig{}))
	for i := range 10 {
		testenv.Check(t, q.SendAt(t.Context(), rt.Now().Add(time.Duration(i)*ms), randomBytes(1)))
	}
	testenv.Check(t, q.Close(t.Context()))
	if q.Stats().Sent != 10 || q.Stats().Bounced == 0 {
		t.Errorf("connected: %+v", q.Stats())
	}
}

func TestQueueRefusals(t *testing.T) {
	_, address := listen(t)
	conn := dial(t, address)
	for cause, c := range map[string]QueueConfig{
		"messages":  {Messages: -1},
		"bytes":     {Bytes: 1 << 30},
		"MaxLate":   {MaxLate: -1},
		"spin":      {Spin: time.Second},
		"Batch":     {Batch: -1},
		"Monotonic": {Clock: ticker.TAI},
		"priority":  {Thread: rt.Config{Priority: 100}},
	} {
		_, err := NewQueue(conn, c)
		wantError(t, err, cause)
	}
	q := testenv.Must(NewQueue(conn, QueueConfig{Messages: 1, Bytes: 10}))
	wantError(t, q.SendAt(t.Context(), 0, randomBytes(11)), "larger than the queue")
	wantError(t, q.SendAt(t.Context(), rt.Now().Add(61*time.Minute), nil), "over an hour")
	testenv.Check(t, q.SendAt(t.Context(), rt.Now().Add(59*time.Minute), nil))
	blocked := make(chan error)
	go func() { blocked <- q.SendAt(t.Context(), 0, nil) }()
	ctx, cancel := context.WithTimeout(t.Context(), 10*ms)
	defer cancel()
	wantError(t, q.Close(ctx), "1 messages were not sent")
	for _, err := range []error{<-blocked, q.SendAt(t.Context(), 0, nil), q.Close(t.Context())} {
		wantError(t, err, "closed")
	}
}

func TestRealTimeQueueSendsABacklog(t *testing.T) {
	testenv.RealTime(t)
	testenv.CPUs(t, 2)
	_, address := listen(t)
	q := testenv.Must(NewQueue(dial(t, address), QueueConfig{Spin: ticker.SpinAuto, Thread: rt.Config{Priority: 5}}))
	for range 10_000 {
		testenv.Check(t, q.SendAt(t.Context(), 0, nil))
	}
	testenv.Check(t, q.Close(t.Context()))
	if q.Stats().Sent != 10_000 {
		t.Errorf("%+v", q.Stats())
	}
}

func TestDatagramsAreNotSplit(t *testing.T) {
	receiver, address := listen(t)
	p, _ := newSimulatedPacer(Config{Rate: ticker.PerSecond(960)})
	testenv.Must(NewWriter(t.Context(), dial(t, address), p).Write(randomBytes(1400)))
	n := testenv.Must(NewReader(t.Context(), receiver, p).Read(make([]byte, 2000)))
	if n != 1400 {
		t.Errorf("%d bytes", n)
	}
}

func TestWaitLeavesTheThreadAsItWas(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before, begin := testenv.Must(rt.ReadSettings()), time.Now()
	p := testenv.Must(New(Config{Rate: ticker.PerSecond(1000), Spin: ticker.SpinAuto}))
	for range 11 {
		testenv.Check(t, p.Wait(t.Context(), 1))
	}
	after := testenv.Must(rt.ReadSettings())
	if after.Slack != before.Slack || after.Slice != before.Slice || time.Since(begin) < 10*ms {
		t.Errorf("%+v became %+v in %v", before, after, time.Since(begin))
	}
}

func TestMaxLateHoldsOnAFullBlockingPipe(t *testing.T) {
	r, w, err := streamKinds["blocking pipe"]()
	testenv.Check(t, err)
	defer r.Close()
	defer w.Close()
	testenv.Must(w.Write(randomBytes(testenv.Must(unix.FcntlInt(w.Fd(), unix.F_GETPIPE_SZ, 0)))))
	q := testenv.Must(NewQueue(w, QueueConfig{MaxLate: 20 * ms}))
	testenv.Check(t, errors.Join(q.SendAt(t.Context(), rt.Now(), randomBytes(1)), q.Close(t.Context())))
	if q.Stats().Dropped != 1 {
		t.Errorf("%+v", q.Stats())
	}
}
