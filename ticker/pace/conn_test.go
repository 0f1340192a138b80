package pace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
)

// bubblePacer returns a pacer on the time of a synctest bubble.
func bubblePacer(rate int64) *Pacer {
	return testenv.Must(New(Config{Rate: ticker.PerSecond(rate), Clock: ticker.GoTimers}))
}

// A countingReadWriter takes every write and fills every read, and counts them.
type countingReadWriter struct{ bytes, calls atomic.Int64 }

func (e *countingReadWriter) Read(b []byte) (int, error) { return e.Write(b) }

func (e *countingReadWriter) Write(b []byte) (int, error) {
	e.bytes.Add(int64(len(b)))
	e.calls.Add(1)
	return len(b), nil
}

// A testStream moves size bytes a call under its pacers, and should get want bytes a second.
type testStream struct {
	pacers []*Pacer
	size   int
	want   float64
}

func (s testStream) run(ctx context.Context, end *countingReadWriter, reading bool) {
	var w io.Writer = end
	var r io.Reader = end
	for _, p := range s.pacers {
		w = NewWriter(ctx, w, p)
		r = NewReader(ctx, r, p)
	}
	move := w.Write
	if reading {
		move = r.Read
	}
	b := make([]byte, s.size)
	for err := error(nil); err == nil; {
		_, err = move(b)
	}
}

// checkShares runs the streams in a bubble, and returns how many calls they made a second.
func checkShares(t *testing.T, streams []testStream, d time.Duration, reading bool) float64 {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), d)
	defer cancel()
	ends := make([]countingReadWriter, len(streams))
	var group sync.WaitGroup
	for i, s := range streams {
		group.Go(func() { s.run(ctx, &ends[i], reading) })
	}
	group.Wait()
	var calls int64
	for i, s := range streams {
		calls += ends[i].calls.Load()
		got := float64(ends[i].bytes.Load()) / d.Seconds()
		// A slow flow can lack exactly a twentieth, which is one piece, so the bound must not be rounded.
		if math.Abs(got-s.want) > s.want/20 {
			t.Fatalf("flow %d got %.0f B/s, want %.0f", i, got, s.want)
		}
	}
	return float64(calls) / d.Seconds()
}

func TestSharesAreFair(t *testing.T) {
	const large = 32 << 10
	for name, build := range map[string]func(all *Pacer) []testStream{
		"a small cap among larger ones": func(all *Pacer) []testStream {
			streams := []testStream{{[]*Pacer{all, bubblePacer(50e3)}, large, 50e3}}
			for range 10 {
				streams = append(streams, testStream{[]*Pacer{bubblePacer(500e3), all}, large, 95e3})
			}
			return streams
		},
		"small calls among large ones": func(all *Pacer) []testStream {
			return append(slices.Repeat([]testStream{{[]*Pacer{all}, large, 200e3}}, 4), testStream{[]*Pacer{all}, 5, 200e3})
		},
		"calls of about a piece": func(all *Pacer) []testStream {
			return []testStream{{[]*Pacer{all}, large, 250e3}, {[]*Pacer{all}, 130, 250e3}, {[]*Pacer{all}, 260, 250e3}, {[]*Pacer{all}, 510, 250e3}}
		},
		"a cap just above the share": func(all *Pacer) []testStream {
			return append(slices.Repeat([]testStream{{[]*Pacer{all}, large, 200e3}}, 4), testStream{[]*Pacer{bubblePacer(220e3), all}, 310, 200e3})
		},
		"small calls under a small cap": func(all *Pacer) []testStream {
			return append(slices.Repeat([]testStream{{[]*Pacer{all}, large, 225e3}}, 4), testStream{[]*Pacer{bubblePacer(100e3), all}, 5, 100e3})
		},
		"small calls within a tenant": func(all *Pacer) []testStream {
			tenant := []*Pacer{bubblePacer(100e3), all}
			return append(slices.Repeat([]testStream{{[]*Pacer{all}, large, 300e3}}, 3),
				testStream{tenant, large, 50e3}, testStream{tenant, 5, 50e3})
		},
		"a tenant": func(all *Pacer) []testStream {
			tenant := testStream{[]*Pacer{bubblePacer(100e3), all}, large, 25e3}
			return append(slices.Repeat([]testStream{tenant}, 4), slices.Repeat([]testStream{{[]*Pacer{all}, large, 300e3}}, 3)...)
		},
	} {
		for direction, reading := range map[string]bool{"write": false, "read": true} {
			for _, burst := range []int{0, 5000} {
				t.Run(fmt.Sprint(name, "/", direction, "/burst ", burst), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						all := testenv.Must(New(Config{Rate: ticker.PerSecond(1e6), Burst: burst}))
						checkShares(t, build(all), time.Second, reading)
					})
				})
			}
		}
	}
}

func TestManySlowFlowsCostFewWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := bubblePacer(100e6)
		var streams []testStream
		for range 1000 {
			streams = append(streams, testStream{[]*Pacer{bubblePacer(50e3), all}, 32 << 10, 50e3})
		}
		writes := checkShares(t, streams, 6*time.Second, false)
		if writes > 8000 {
			t.Errorf("%.0f writes a second", writes)
		}
	})
}

// slowPipe returns a connection at a byte a second each way, whose peer is always ready.
func slowPipe(t *testing.T) *Conn {
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, far) }()
	go func() { _, _ = io.Copy(far, &countingReadWriter{}) }()
	conn := testenv.Must(NewConn(near, Limits{Read: []*Pacer{bubblePacer(1)}, Write: []*Pacer{bubblePacer(1)}}))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestWaitsEnd(t *testing.T) {
	const after = 100 * time.Millisecond
	calls := map[string]func(*Conn) (int, error){
		"write": func(c *Conn) (int, error) { return c.Write(make([]byte, 5)) },
		"read":  func(c *Conn) (int, error) { return io.ReadFull(c, make([]byte, 5)) },
		"nested": func(c *Conn) (int, error) {
			return testenv.Must(NewConn(c, Limits{Write: []*Pacer{bubblePacer(1)}})).Write(make([]byte, 5))
		},
	}
	endings := map[string]struct {
		arm  func(*Conn)
		want error
	}{
		"deadline": {func(c *Conn) { _ = c.SetDeadline(time.Now().Add(after)) }, os.ErrDeadlineExceeded},
		"moved deadline": {func(c *Conn) {
			_ = c.SetDeadline(time.Now().Add(after / 2))
			time.AfterFunc(after/4, func() { _ = c.SetDeadline(time.Now().Add(after * 3 / 4)) })
		}, os.ErrDeadlineExceeded},
		"close": {func(c *Conn) { time.AfterFunc(after, func() { _ = c.Close() }) }, net.ErrClosed},
	}
	for callName, call := range calls {
		for name, ending := range endings {
			t.Run(callName+"/"+name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					conn := slowPipe(t)
					begin := time.Now()
					ending.arm(conn)
					n, err := call(conn)
					if n == 0 || !errors.Is(err, ending.want) || time.Since(begin) != after {
						t.Errorf("%d, %v after %v", n, err, time.Since(begin))
					}
					_ = conn.SetDeadline(time.Time{})
					_, again := call(conn)
					if (again == nil) != os.IsTimeout(err) {
						t.Errorf("%v, and without a deadline %v", err, again)
					}
				})
			})
		}
	}
}

func TestShortDeadlinesDoNotBeatTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := slowPipe(t)
		var total int
		for begin := time.Now(); time.Since(begin) < 10*time.Second; {
			testenv.Check(t, conn.SetReadDeadline(time.Now().Add(30*time.Millisecond)))
			n, _ := conn.Read(make([]byte, 100))
			total += n
		}
		if total < 10 || total > 12 {
			t.Errorf("%d bytes in 10 s", total)
		}
	})
}

func TestAReadThatTimesOutLosesNoByte(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		go func() {
			_, _ = far.Write(randomBytes(50))
			_ = far.Close()
		}()
		conn := testenv.Must(NewConn(near, Limits{Read: []*Pacer{bubblePacer(10)}}))
		var got []byte
		timeouts := 0
		for err := error(nil); !errors.Is(err, io.EOF); {
			_ = conn.SetReadDeadline(time.Now().Add(30 * time.Millisecond)) // a pipe refuses it once the far end is closed
			b := make([]byte, 100)
			var n int
			n, err = conn.Read(b)
			got = append(got, b[:n]...)
			if os.IsTimeout(err) {
				timeouts++
				conn = testenv.Must(NewConn(conn, Limits{}))
			}
		}
		if !bytes.Equal(got, randomBytes(50)) || timeouts < 100 {
			t.Errorf("%d bytes, after %d timeouts", len(got), timeouts)
		}
	})
}

func TestReadsThatTimeOutTogetherKeepTheOrder(t *testing.T) {
	t.Parallel()
	near, far := net.Pipe()
	go func() { _, _ = far.Write([]byte("abcdef")) }()
	p := testenv.Must(New(Config{Rate: ticker.PerSecond(1000)}))
	p.Pause()
	conn := testenv.Must(NewConn(near, Limits{Read: []*Pacer{p}}))
	defer conn.Close()
	testenv.Check(t, conn.SetReadDeadline(time.Now().Add(20*ms)))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { _, _ = conn.Read(make([]byte, 1)) }) // it times out
	}
	group.Wait()
	testenv.Check(t, conn.SetReadDeadline(time.Time{}))
	p.Resume()
	got := make([]byte, 6)
	testenv.Must(io.ReadFull(conn, got))
	if string(got) != "abcdef" {
		t.Errorf("got %q", got)
	}
}

func TestEitherContextEndsNestedWriters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for i := range 2 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			ctxs := []context.Context{t.Context(), t.Context()}
			ctxs[i] = ctx
			w := NewWriter(ctxs[0], NewWriter(ctxs[1], io.Discard, bubblePacer(1)), bubblePacer(1))
			if n, err := w.Write(randomBytes(5)); n != 1 || !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("context %d: %d, %v", i, n, err)
			}
			cancel()
		}
	})
}

func TestStreamsRefuseANilPacer(t *testing.T) {
	const cause = "pacer is nil"
	_, err := NewWriter(t.Context(), io.Discard, nil).Write(randomBytes(1))
	wantError(t, err, cause)
	_, err = NewReader(t.Context(), &countingReadWriter{}, nil).Read(randomBytes(1))
	wantError(t, err, cause)
	_, err = NewPieceWriter(t.Context(), io.Discard, nil, 1)
	wantError(t, err, cause)
	near, _ := net.Pipe()
	_, err = NewConn(near, Limits{Read: []*Pacer{nil}})
	wantError(t, err, cause)
}

func TestDatagramsThroughNestedPacers(t *testing.T) {
	in := testenv.Must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer in.Close()
	out := testenv.Must(net.Dial("udp", in.LocalAddr().String()))
	defer out.Close()
	testenv.Check(t, in.SetDeadline(time.Now().Add(time.Minute)))
	var w io.Writer = out
	var r io.Reader = in
	for range 2 {
		p, _ := newSimulatedPacer(Config{Rate: BitsPerSecond(1e6)})
		w = NewWriter(t.Context(), w, p)
		p, _ = newSimulatedPacer(Config{Rate: BitsPerSecond(1e6)})
		r = NewReader(t.Context(), r, p)
	}
	b := make([]byte, maxDatagram)
	for _, size := range []int{1316, 9000} {
		testenv.Must(w.Write(randomBytes(size)))
		n := testenv.Must(r.Read(b))
		if !bytes.Equal(b[:n], randomBytes(size)) {
			t.Fatalf("%d bytes came as %d", size, n)
		}
	}

	const fileSize = 40_000
	path := t.TempDir() + "/file"
	testenv.Check(t, os.WriteFile(path, randomBytes(fileSize), 0o600))
	file := testenv.Must(os.Open(path))
	defer file.Close()
	testenv.Must(io.Copy(w, file))
	for want := range slices.Chunk(randomBytes(fileSize), safeDatagram) {
		n := testenv.Must(r.Read(b))
		if !bytes.Equal(b[:n], want) {
			t.Fatalf("a datagram of %d bytes, want %d", n, len(want))
		}
	}
}
