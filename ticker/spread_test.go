package ticker

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
)

// A spreadFixture is spread tasks on a loop in a bubble.
type spreadFixture struct {
	loop    Loop
	handles []*Handle
	mu      sync.Mutex // guards calls
	calls   map[*Handle][]rt.Time
}

func newSpreadFixture(t *testing.T) *spreadFixture {
	f := &spreadFixture{calls: map[*Handle][]rt.Time{}}
	go func() { _ = f.loop.Run(t.Context()) }()
	return f
}

func (f *spreadFixture) add(count int, r Rate) {
	for range count {
		f.handles = append(f.handles, testenv.Must(f.loop.Add(Task{Rate: r, Spread: true, Do: func(k Tick) error {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.calls[k.Handle] = append(f.calls[k.Handle], k.Due)
			return nil
		}})))
	}
}

func (f *spreadFixture) remove(shouldRemove func(i int) bool) {
	var kept []*Handle
	for i, h := range f.handles {
		if shouldRemove(i) {
			_ = h.Remove()
		} else {
			kept = append(kept, h)
		}
	}
	f.handles = kept
}

// wantEven runs for two periods, and checks that the tasks' last calls have no gap above maxRatio times the mean, and no two together.
func (f *spreadFixture) wantEven(t *testing.T, period time.Duration, maxRatio float64) {
	t.Helper()
	time.Sleep(2 * period)
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	var times []rt.Time
	for _, h := range f.handles {
		times = append(times, f.calls[h][len(f.calls[h])-1])
	}
	slices.Sort(times)
	times = append(times, times[0].Add(period))
	mean := float64(period) / float64(len(f.handles))
	for i := range f.handles {
		gap := float64(times[i+1]-times[i]) / mean
		if gap > maxRatio || gap < 0.1 {
			t.Fatalf("among %d tasks, a gap is %.2f times the mean", len(f.handles), gap)
		}
	}
}

func TestSpreadTasksLieEvenlyAsTheyComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(20, 20))
		f := newSpreadFixture(t)
		for i := range 6 {
			f.add(1+r.IntN(300), []Rate{PerSecond(1), {2, 2 * time.Second}}[i%2])
			f.wantEven(t, time.Second, 2)
			before := len(f.handles)
			f.remove(func(int) bool { return r.IntN(2) == 0 })
			f.add(before-len(f.handles), PerSecond(1))
			f.wantEven(t, time.Second, 2)
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		for h, calls := range f.calls {
			if calls[len(calls)-1].Sub(calls[0]) != time.Duration(len(calls)-1)*time.Second {
				t.Fatalf("task %d changed its phase: %v", h.order, calls)
			}
		}
	})
}

func TestSpreadTasksThatStayAreStillSpread(t *testing.T) {
	for _, goes := range []func(i int) bool{
		func(i int) bool { return i < 700 },
		func(i int) bool { return i >= 100 },
		func(i int) bool { return i%2 == 0 },
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newSpreadFixture(t)
			f.add(1000, PerSecond(1))
			f.remove(goes)
			f.wantEven(t, time.Second, 2.5)
		})
	}
}

func TestSpreadTasksSpreadAgainAtANewRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newSpreadFixture(t)
		f.add(500, PerSecond(1))
		for _, period := range []time.Duration{time.Second / 10, 10 * time.Second} {
			time.Sleep(time.Second)
			for _, h := range f.handles {
				testenv.Check(t, h.SetRate(Every(period)))
			}
			f.wantEven(t, period, 2)
		}
		f.remove(func(int) bool { return true })
		synctest.Wait()
		if len(f.loop.spreadGroups) != 0 {
			t.Errorf("%d rates are still on record", len(f.loop.spreadGroups))
		}
	})
}

func TestASpreadTaskKeepsItsRateThroughSmallChanges(t *testing.T) {
	loop := Loop{Clock: NewSimClock(rt.Time(time.Hour))}
	r := rand.New(rand.NewPCG(2, 2))
	testenv.Must(loop.Add(Task{Rate: PerSecond(1000), Spread: true, Do: func(k Tick) error {
		if k.Index == 10_000 {
			return Stop
		}
		return k.Handle.SetRate(Every(time.Duration(999_000 + r.IntN(2000))))
	}}))
	testenv.Check(t, loop.Run(t.Context()))
	took := loop.Now().Sub(rt.Time(time.Hour))
	if (took - 10*time.Second).Abs() > 100*time.Millisecond {
		t.Errorf("took %v", took)
	}
}

func TestSpreadAndStartNowAreRefusedTogether(t *testing.T) {
	_, err := new(Loop).Add(Task{Rate: PerSecond(1), Spread: true, StartNow: true, Do: func(Tick) error { return nil }})
	if err == nil || !strings.Contains(err.Error(), "Spread and StartNow") {
		t.Errorf("got %v", err)
	}
}

func TestSpreadTasksKeepTheirRateAndSpreadWhenAnotherTaskAdjustsThem(t *testing.T) {
	const tasks, seconds = 50, 40
	loop := Loop{Clock: NewSimClock(1e15)}
	var handles []*Handle
	var calls, bunched int
	var last Tick
	for range tasks {
		handles = append(handles, testenv.Must(loop.Add(Task{Rate: Every(time.Second), Spread: true, Do: func(k Tick) error {
			calls++
			if k.Due.Sub(last.Due) < time.Second/tasks/4 {
				bunched++
			}
			last = k
			return nil
		}})))
	}
	testenv.Must(loop.Add(Task{Rate: PerSecond(10), Do: func(k Tick) error {
		for _, h := range handles {
			testenv.Check(t, h.SetRate(Every(time.Second+time.Duration(k.Index*k.Index%101-50)*time.Microsecond)))
		}
		return nil
	}}))
	testenv.Must(loop.At(loop.Now().Add(seconds*time.Second), func(Tick) error { return Stop }))
	testenv.Check(t, loop.Run(t.Context()))
	const want = tasks * seconds
	if calls < want-2 || calls > want+2 || bunched > 0 {
		t.Errorf("%d calls, want %d; %d came right after another", calls, want, bunched)
	}
}
