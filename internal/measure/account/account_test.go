package account

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/units"
)

func TestEveryDeadlineIsServedOrUnserved(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 21))
	for range 200 {
		g := grid.Grid{N: 1 + random.Int64N(7), Per: 1000 + random.Int64N(1e6), Phase: random.Int64N(1e9)}
		total := 1 + random.Int64N(40)
		served := random.Int64N(total + 1)
		a := New(8, false)
		a.Stats.Begin = g.At(0)
		for k := range served { // those beyond the ring's size are dropped
			a.Ring.Push(&sample.Sample{Due: g.At(k), Start: g.At(k) + 5, Late: 5, Wake: 5, Work: sample.None})
		}
		a.Ring.Drain(a.Add)
		end := g.At(total)
		unserved := UnservedOnGrid(g, a.Latency().Count, end)
		if unserved.Count > 0 {
			a.AddUnserved(unserved, end+100)
		}
		if a.Latency().Count != total || a.Cycles() != served || a.Unfinished() != total-served {
			t.Fatalf("%d of %d on %+v: latency %+v, %d cycles, %d unfinished", served, total, g, a.Latency(), a.Cycles(), a.Unfinished())
		}
		if unserved.Count > 0 && a.Latency().Max != end+100-g.At(served) {
			t.Fatalf("%d of %d on %+v: the longest wait is %d", served, total, g, a.Latency().Max)
		}
	}
}

func TestNotesTellOfEachLowerBoundAndOfNothingElse(t *testing.T) {
	a := New(1, true)
	a.Add(&sample.Sample{Work: 10, Wake: sample.None})
	owing, cutShort := a.Clone(), a.Clone()
	owing.AddUnserved(UnservedAt(1000, 2000), 4000)
	cutShort.Add(&sample.Sample{Work: 10, Wake: sample.None, Unfinished: true})
	for figures, want := range map[*Account]string{
		a: "",
		owing: "pump left its last 1 deadlines unserved. They count as missed, with the time that they had waited: " +
			"up to " + units.Short(3000) + ".",
		cutShort: "The last work of pump had not ended with the run. It counts with the time that it had taken by then.",
	} {
		got := strings.Join(figures.Notes("pump"), " ")
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
