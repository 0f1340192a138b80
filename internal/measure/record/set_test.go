package record

import (
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
)

func ownClock(h *ticker.Handle) ticker.Clock { return h.Clock() }

// stall runs a 1 ms task whose fifth call holds the loop for 3.5 ms, and ends it.
func stall(t *testing.T, wrap func(func(ticker.Tick) error) func(ticker.Tick) error) {
	clock := ticker.NewSimClock(0)
	loop := ticker.Loop{Clock: clock}
	calls := 0
	testenv.Must(loop.Add(ticker.Task{Rate: ticker.Every(time.Millisecond), Do: wrap(func(ticker.Tick) error {
		calls++
		if calls < 5 {
			return nil
		}
		clock.Spend(3500 * time.Microsecond)
		return ticker.Stop
	})}))
	testenv.Check(t, loop.Run(t.Context()))
}

func TestATaskAndAGroupCountTheSameUnservedDeadlines(t *testing.T) {
	var set Set
	stall(t, func(do func(ticker.Tick) error) func(ticker.Tick) error { return set.Wrap("task", ownClock, do) })
	stall(t, set.Group("group", ownClock).Wrap)
	sources := set.Sources(nil)
	if len(sources) != 2 {
		t.Fatalf("%d sources", len(sources))
	}
	for _, source := range sources {
		for range 2 { // a second snapshot does not count them again
			source.With(func() {
				s := source.Snapshot(true)
				if s.Figures.Cycles() != 5 || s.Figures.Unfinished() != 3 || len(s.Notes) != 1 || len(s.Faults) > 0 {
					t.Errorf("%s: %d cycles and %d unfinished, %q, %q", source.Name(), s.Figures.Cycles(), s.Figures.Unfinished(), s.Notes, s.Faults)
				}
			})
		}
	}
}

func TestRetireHandsOverOnlyWhatHasFigures(t *testing.T) {
	var set Set
	wrap := func(do func(ticker.Tick) error) func(ticker.Tick) error { return set.Wrap("task", ownClock, do) }
	stall(t, wrap)
	wrap(func(ticker.Tick) error { return nil })
	var cycles []int64
	set.Retire("task", func(onRemove Source) { cycles = append(cycles, onRemove.Figures().Cycles()) })
	if !slices.Equal(cycles, []int64{5}) || len(set.Sources(nil)) > 0 {
		t.Errorf("retired %v, and kept %d", cycles, len(set.Sources(nil)))
	}
}

func TestAMemberFitsACacheLine(t *testing.T) {
	if unsafe.Sizeof(member{}) > 64 {
		t.Errorf("it takes %d bytes", unsafe.Sizeof(member{}))
	}
}
