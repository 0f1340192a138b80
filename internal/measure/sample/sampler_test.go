package sample

import (
	"runtime"
	"testing"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/wait"
)

func startSampler(g grid.Grid, spin int64) (s *Sampler, done chan struct{}) {
	s, done = &Sampler{Grid: g, Ring: NewRing(1 << 12), Tail: wait.NewTail(spin), RealTime: true}, make(chan struct{})
	bound := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		s.Bind()
		close(bound)
		s.Run()
	}()
	<-bound
	return s, done
}

func TestSamplerAccountsForEveryDeadlineDuringCollections(t *testing.T) {
	g := grid.Grid{N: 44100, Per: 1e9}
	for _, spin := range []int64{0, 5000, wait.SpinAuto} {
		s, done := startSampler(g, spin)
		begin := nosplit.Now() + 5e6
		s.Start(begin, begin+50e6)
		for range 5 {
			runtime.GC()
		}
		<-done
		k := g.First(begin)
		s.Ring.Drain(func(got *Sample) {
			if got.Start-got.Late != g.At(k) || got.Due != g.At(k+got.Missed) || got.Start < got.Due {
				t.Fatalf("spin %d: %+v, but the next deadline was %d", spin, got, g.At(k))
			}
			k += got.Missed + 1
		})
		got := k - g.First(begin)
		if got != 2205 {
			t.Errorf("spin %d: %d deadlines in 50 ms", spin, got)
		}
	}
}

// A lost wake would leave the thread asleep for a year.
func TestStopAtAnyMoment(t *testing.T) {
	for i := range 200 {
		s, done := startSampler(grid.Grid{N: 1, Per: 365 * 24 * 3600e9}, 0)
		s.Start(nosplit.Now(), grid.Never)
		for until := nosplit.Now() + int64(i)*10e3; nosplit.Now() < until; {
			runtime.Gosched()
		}
		s.Stop()
		select {
		case <-done:
		case <-time.After(30 * time.Second):
			t.Fatal("still asleep")
		}
	}
}
