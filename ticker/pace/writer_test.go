package pace

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
)

// A sink notes the size of each write. If it has a limit, it takes no more than that.
type sink struct {
	data  []byte
	sizes []int
	limit int
	err   error
}

func (s *sink) Write(b []byte) (n int, err error) {
	if s.limit > 0 && len(s.data)+len(b) > s.limit {
		b, err = b[:s.limit-len(s.data)], s.err
	}
	s.data, s.sizes = append(s.data, b...), append(s.sizes, len(b))
	return len(b), err
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

func TestLargeWriteLeavesInSmallEvenPieces(t *testing.T) {
	for _, rate := range []int64{960, 1_250_000} {
		p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(rate)})
		var out sink
		n := testenv.Must(NewWriter(t.Context(), &out, p).Write(randomBytes(32768)))
		most, want := slices.Max(out.sizes), p.Rate().Offset(int64(n-out.sizes[len(out.sizes)-1]))
		if !bytes.Equal(out.data, randomBytes(32768)) || most > max(int(rate/1000), 1) || slices.Min(out.sizes) < most-1 ||
			time.Duration(clock.Now()) != want {
			t.Errorf("%d B/s: pieces of %d to %d bytes in %d ns", rate, slices.Min(out.sizes), most, clock.Now())
		}
	}
}

func TestPiecesKeepTheirSizeAcrossWrites(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(1316_000)})
	var out sink
	w := testenv.Must(NewPieceWriter(t.Context(), &out, p, 1316))
	testenv.Must(io.Copy(w, iotest.HalfReader(bytes.NewReader(randomBytes(100*1316+7)))))
	testenv.Check(t, w.Flush())
	if !bytes.Equal(out.data, randomBytes(100*1316+7)) || !slices.Equal(out.sizes, append(slices.Repeat([]int{1316}, 100), 7)) ||
		clock.Now() != 100e6 {
		t.Errorf("pieces %v in %d ns", out.sizes, clock.Now())
	}
}

func TestShortWritesAndErrorsPassThrough(t *testing.T) {
	for given, want := range map[error]error{nil: io.ErrShortWrite, io.ErrClosedPipe: io.ErrClosedPipe} {
		p, _ := newSimulatedPacer(Config{Rate: ticker.PerSecond(100_000)})
		for _, w := range []io.Writer{
			NewWriter(t.Context(), &sink{limit: 250, err: given}, p),
			testenv.Must(NewPieceWriter(t.Context(), &sink{limit: 250, err: given}, p, 100)),
		} {
			testenv.Must(w.Write(randomBytes(30)))
			if n, err := w.Write(randomBytes(1000)); n != 220 || !errors.Is(err, want) {
				t.Errorf("%T: %d, %v; want %v", w, n, err, want)
			}
		}
	}
}

func TestReader(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(10_000)})
	ctx, cancel := context.WithCancel(t.Context())
	r := NewReader(ctx, bytes.NewReader(randomBytes(10_000)), p)
	got := testenv.Must(io.ReadAll(r))
	if !bytes.Equal(got, randomBytes(10_000)) || clock.Now() < 999e6 || clock.Now() > 1e9 {
		t.Errorf("%d bytes in %d ns", len(got), clock.Now())
	}
	cancel()
	_, err := r.Read(make([]byte, 1))
	wantError(t, err, "canceled")
}
