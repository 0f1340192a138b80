package pace

import (
	"bytes"
	"context"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
)

// A blockedWriter takes nothing until its context ends.
type blockedWriter struct{ ctx context.Context }

func (s blockedWriter) Write([]byte) (int, error) {
	<-s.ctx.Done()
	return 0, s.ctx.Err()
}

func TestBlockedStreamsCostOthersNothing(t *testing.T) {
	const rate = 1_250_000
	for name, blocked := range map[string]func(ctx context.Context, common *Pacer) io.Writer{
		"on other pacers": func(ctx context.Context, _ *Pacer) io.Writer {
			return NewWriter(ctx, blockedWriter{ctx}, bubblePacer(rate))
		},
		"on the same pacer": func(ctx context.Context, common *Pacer) io.Writer { return NewWriter(ctx, blockedWriter{ctx}, common) },
		"paused": func(ctx context.Context, common *Pacer) io.Writer {
			own := bubblePacer(rate)
			own.Pause()
			return newWriter(ctx, io.Discard, own, common)
		},
		"at a crawl": func(ctx context.Context, _ *Pacer) io.Writer { return NewWriter(ctx, io.Discard, bubblePacer(1)) },
	} {
		synctest.Test(t, func(t *testing.T) {
			p := bubblePacer(rate)
			for range 60 {
				w := blocked(t.Context(), p)
				go func() { _, _ = w.Write(randomBytes(10_000)) }()
			}
			time.Sleep(100 * ms)
			var out sink
			testenv.Must(NewWriter(t.Context(), &out, p).Write(randomBytes(rate)))
			if slices.Min(out.sizes) != 1250 || slices.Max(out.sizes) != 1250 {
				t.Errorf("%s: writes of %d to %d bytes", name, slices.Min(out.sizes), slices.Max(out.sizes))
			}
		})
	}
}

func TestAStreamGoesOnAtOnceAtALowerRate(t *testing.T) {
	for _, burst := range []int{0, 1 << 20} {
		for _, reading := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				p := testenv.Must(New(Config{Rate: ticker.PerSecond(125e6), Burst: burst}))
				var end countingReadWriter
				to := io.Writer(&end)
				from := io.Reader(new(countingReadWriter))
				if reading {
					from = NewReader(t.Context(), from, p)
				} else {
					to = NewWriter(t.Context(), to, p)
				}
				go func() { _, _ = io.CopyBuffer(struct{ io.Writer }{to}, from, make([]byte, 1<<20)) }()
				time.Sleep(100*ms + 300*time.Microsecond)
				testenv.Check(t, p.SetRate(ticker.PerSecond(10_000)))
				before := end.bytes.Load()
				time.Sleep(100 * ms)
				got := end.bytes.Load() - before
				saved := int64(min(burst, 125_000)) // a bucket keeps what it had saved for the next piece
				if got < 970 || got > 1020+saved {
					t.Errorf("burst %d, reading %v: %d bytes in 100 ms", burst, reading, got)
				}
			})
		}
	}
}

func TestPauseStopsEveryStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := bubblePacer(1e6)
		var end countingReadWriter
		for _, size := range []int{5, 100, 1 << 20} {
			go testStream{pacers: []*Pacer{p}, size: size}.run(t.Context(), &end, false)
		}
		for i := range 20 {
			time.Sleep(time.Duration(10_000+37*i) * time.Microsecond)
			synctest.Wait()
			p.Pause()
			before := end.bytes.Load()
			time.Sleep(time.Second)
			if end.bytes.Load() != before {
				t.Fatalf("%d bytes in a pause", end.bytes.Load()-before)
			}
			p.Resume()
		}
		if end.bytes.Load() > 207e3+20*1000 { // a piece goes at once after each pause
			t.Errorf("%d bytes in 207 ms", end.bytes.Load())
		}
	})
}

func TestCoarseAndUnlimitedStreamsKeepTheirWritesWhole(t *testing.T) {
	for _, c := range []Config{{Rate: ticker.PerSecond(1e6), Coarse: true}, {Rate: Unlimited}} {
		p, _ := newSimulatedPacer(c)
		var out sink
		w := NewWriter(t.Context(), &out, p)
		for range 10 {
			testenv.Must(w.Write(randomBytes(32 << 10)))
		}
		if len(out.sizes) != 10 {
			t.Errorf("%+v: %d writes", c, len(out.sizes))
		}
	}
}

func TestAStreamWithASpinIgnoresOtherPacersStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for range 200 {
			go testStream{pacers: []*Pacer{bubblePacer(100e3)}, size: 32 << 10}.run(t.Context(), new(countingReadWriter), false)
		}
		time.Sleep(time.Second)
		var out sink
		p := testenv.Must(New(Config{Rate: ticker.PerSecond(100e3), Spin: ticker.SpinAuto}))
		testenv.Must(newWriter(t.Context(), &out, p, bubblePacer(1e9)).Write(randomBytes(100e3)))
		if !slices.Equal(out.sizes, slices.Repeat([]int{100}, 1000)) {
			t.Errorf("%d writes of up to %d bytes", len(out.sizes), slices.Max(out.sizes))
		}
	})
}

func TestManyStreamsUnderOneSpinCostFewWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := testenv.Must(New(Config{Rate: ticker.PerSecond(20e6), Spin: ticker.SpinAuto}))
		writes := checkShares(t, slices.Repeat([]testStream{{[]*Pacer{all}, 32 << 10, 100e3}}, 200), 10*time.Second, false)
		if writes > 4000 {
			t.Errorf("%.0f writes a second", writes)
		}
	})
}

// The size of a read is chosen before it blocks, and the rate can fall meanwhile.
func TestAReadFromBeforeTheRateFell(t *testing.T) {
	for _, cancelled := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			p := testenv.Must(New(Config{Rate: Unlimited, Burst: 1000}))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			from, to := io.Pipe()
			go func() {
				time.Sleep(time.Second)
				_ = p.SetRate(ticker.PerSecond(10_000))
				_, _ = to.Write(randomBytes(11_000))
				_ = to.Close()
			}()
			want := 2 * time.Second
			if cancelled {
				want = 1500 * ms
				time.AfterFunc(want, cancel)
			}
			begin := time.Now()
			var out sink
			_, err := io.Copy(&out, NewReader(ctx, from, p))
			if !bytes.Equal(out.data, randomBytes(11_000)) || (err != nil) != cancelled || time.Since(begin) != want {
				t.Errorf("%d bytes after %v, and %v", len(out.data), time.Since(begin), err)
			}
		})
	}
}
