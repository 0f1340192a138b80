package watch

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/testing/testenv"
)

// The period need not be a whole number of nanoseconds.
func TestEveryDeadlineOfAGridIsServedOrMissed(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		g := grid.Grid{N: rapid.Int64Range(1, 48_000).Draw(t, "hertz"), Per: 1e9}
		skips := rapid.SliceOfN(rapid.SampledFrom([]int64{0, 0, 0, 0, 0, 0, 1, 2, 15}), 0, 12).Draw(t, "skips")
		first := rapid.Int64Range(0, 15).Draw(t, "first")
		var s schedule
		var got, want int64
		count := func(g gap) { got += g.count }
		index := int64(1)
		s.add(tick{due: g.At(index), resumedAt: g.At(index) + us}, count)
		for _, skip := range slices.Concat([]int64{first, 0, 0}, skips, []int64{0}) {
			want += skip
			index += 1 + skip
			s.add(tick{armedAt: g.At(index-1) + 2*us, due: g.At(index), resumedAt: g.At(index) + us}, count)
		}
		if got != want || !s.mostlyOnGrid() {
			t.Fatalf("%d missed, want %d; the schedule is %+v", got, want, s)
		}
	})
}

func TestDeadlinesThatWanderLieOnNoGrid(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		var s schedule
		due := ms
		for i, extra := range rapid.SliceOfNDistinct(rapid.Int64Range(0, 5000), 2, 50, rapid.ID).Draw(t, "extra") {
			due += ms + 10*extra
			s.add(tick{armedAt: due - us, due: due, resumedAt: due}, func(gap) { t.Fatalf("cycle %d has missed a deadline", i) })
		}
		if s.mostlyOnGrid() {
			t.Fatalf("the period is %d", s.period)
		}
	})
}

func TestLegsCoverASpike(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		var path history
		var at int64
		for range rapid.IntRange(0, 4*minHistory).Draw(t, "moves") {
			at += rapid.Int64Range(0, 3).Draw(t, "pause")
			path.keepFrom = at - 20
			path.add(change{at: at, cpu: rapid.Int32Range(0, 2).Draw(t, "cpu"), state: trace.Runnable, remote: rapid.Bool().Draw(t, "remote")})
		}
		from := rapid.Int64Range(0, at).Draw(t, "from")
		to := rapid.Int64Range(from+1, at+1).Draw(t, "to")
		for _, segment := range path.appendSegments(nil, from, to) {
			if segment.From != from || segment.To <= segment.From {
				t.Fatalf("the segment %+v follows %d", segment, from)
			}
			from = segment.To
		}
		if from != to {
			t.Fatalf("the segments end at %d, not %d", from, to)
		}
	})
}
