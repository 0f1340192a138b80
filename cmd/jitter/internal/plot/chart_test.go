package plot

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

func limits(texts ...string) (all []jitter.Limit) {
	for _, text := range texts {
		all = append(all, testenv.Must(jitter.ParseLimit(text)))
	}
	return all
}

func TestALineBreaksWhereNothingIsKnown(t *testing.T) {
	c := Chart{X: nanosAxis(0, 1000), Y: nanosAxis(0, 1000)}
	c.addLine([]Point{{0, 0}, {100, 250}, {200, math.NaN()}, {300, 1000}}, "c0", "cpu0")
	c.addLine([]Point{{0, math.NaN()}}, "c1", "cpu1")
	if !slices.Equal(c.Paths, []path{{"M0 1000h0L0 1000 100 750 M300 0h0L300 0 ", "c0", "cpu0"}}) {
		t.Errorf("%q", c.Paths)
	}
}

func TestLimitsAreDrawnUnlessFarOff(t *testing.T) {
	series := []Series{{Name: "cpu0", Shape: Of(&jitter.Distribution{Max: 1000, Histogram: jitter.Histogram{{Low: 1000, Count: 500}}})}}
	all := LimitsOn(limits("max=51us", "max=50us", "max=1h", "p99=2us", "wake.max=3us", "missed=0"), "latency")
	var labels []string
	for _, r := range Histograms(series, all)[0].Rules {
		labels = append(labels, r.Label)
	}
	if !slices.Equal(labels, []string{"p99=2us", "max=50us", "max=51us"}) {
		t.Errorf("a histogram has the lines %q", labels)
	}
	c := Percentiles(series, all)
	if len(c.Rules) != 2 || c.Rules[0].Label != "max=50us, max=51us" || len(c.Marks) != 1 || c.Marks[0].Title != "p99=2us" {
		t.Errorf("the percentiles have the lines %+v, and the dots %+v", c.Rules, c.Marks)
	}
}

func TestOfManySeriesOnlyTheWorstHaveAColour(t *testing.T) {
	var all []Series
	for i := range colours + 1 {
		all = append(all, Series{Name: fmt.Sprint("cpu", i), Shape: Shape{Curve: []Point{{Y: float64(i)}}}})
	}
	var c Chart
	drawn := c.assignColours(all)
	want := []legendEntry{{"c0", "cpu8"}, {"c1", "cpu7"}, {"c2", "cpu6"}, {"c3", "cpu5"}, {"rest", "the 5 others"}}
	if !slices.Equal(c.Legend, want) || len(drawn) != len(all) || drawn[len(drawn)-1].Name != "cpu8" {
		t.Errorf("the legend is %v, and the order of drawing %v", c.Legend, drawn)
	}
}

func TestAShapeCountsOverflowsAndEndsAtTheMaximum(t *testing.T) {
	s := Of(
		&jitter.Distribution{Max: 90_000, Overflows: 2, Histogram: jitter.Histogram{{Low: 1000, Count: 498}}},
		&jitter.Distribution{Max: 1000, Histogram: jitter.Histogram{{Low: 1000, Count: 500}}},
		&jitter.Distribution{Max: jitter.Unknown, Histogram: jitter.Histogram{{Low: 5, Count: 7}}},
	)
	if s.Total != 1000 || len(s.Bins) != 2 || s.Bins[0].Count != 998 || s.Bins[1].Count != 2 || s.maximum() != 90_000 {
		t.Errorf("%+v", s)
	}
}
