package jitter

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/testing/testenv"
)

// resultOf collects one cycle a millisecond, with the given latencies.
func resultOf(latencies ...int64) *Result {
	c := account.New(16, false)
	for i, late := range latencies {
		due := int64(i) * 1e6
		c.Add(&sample.Sample{Due: due, Start: due + late, Late: late, Wake: late, Work: sample.None})
	}
	r := &Result{Format: Format, Ending: Complete, Duration: Nanos(len(latencies)) * 1e6, Threads: []Thread{{Name: "cpu0"}}}
	r.Sampling.Deadlines = DeadlinesPeriodic
	c.Fill(&r.Threads[0], int64(r.Duration), true)
	return r
}

func TestOneSampleIsEveryFigure(t *testing.T) {
	d := resultOf(196123).Threads[0].Latency
	for _, got := range []Nanos{d.Min, d.Mean, d.P50, d.P99, d.Max, d.Percentile(99.99)} {
		if got != 196123 {
			t.Errorf("got %+v", d)
		}
	}
}

func TestSampleBeyondTheHistogram(t *testing.T) {
	r := resultOf(append(slices.Repeat([]int64{10e3}, 999), int64(2*time.Hour))...)
	r.Judge(testenv.Must(ParseLimit("max=100us")))
	d := r.Threads[0].Latency
	if d.Count != 1000 || d.Max != Nanos(2*time.Hour) || d.Percentile(99.95) != d.Max || r.Verdict != Fail {
		t.Errorf("%v: %+v", r.Verdict, d)
	}
}

func TestPercentilesRoundUpAndSurviveJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 30 {
		values := make([]int64, 1+random.IntN(3000))
		for i := range values {
			values[i] = random.Int64N(1 << random.IntN(40))
		}
		r := resultOf(values...)
		r.Judge(testenv.Must(ParseLimit("p99=1ms")))
		var back Result
		if err := json.Unmarshal(testenv.Must(json.Marshal(r)), &back); err != nil || !reflect.DeepEqual(r, &back) {
			t.Fatalf("changed on its way through JSON: %v", err)
		}
		slices.Sort(values)
		d := back.Threads[0].Latency
		for perMille, got := range map[int]Nanos{500: d.P50, 900: d.P90, 990: d.P99, 999: d.P999} {
			want := Nanos(values[(len(values)*perMille+999)/1000-1])
			if got < want || got > want+want/1000 || got != d.Percentile(float64(perMille)/10) {
				t.Fatalf("percentile %d‰ of %d is %d, want %d", perMille, len(values), got, want)
			}
		}
	}
}

func TestDroppedSamplesKeepCountsAndMaximum(t *testing.T) {
	c := account.New(4, false)
	for i := range int64(10) {
		c.Ring.Push(&sample.Sample{Start: 5, Late: 5 + 100*i, Missed: i, Wake: 5, Work: sample.None})
	}
	c.Ring.Drain(c.Add)
	r := Result{Ending: Complete, Threads: make([]Thread, 1)}
	c.Fill(&r.Threads[0], 1e6, true)
	got := r.Threads[0]
	if got.Cycles != 10 || got.Missed != 45 || got.Dropped != 6 || got.Latency.Count != 55 || got.Latency.Max != 905 || got.Wake.Count != 10 {
		t.Errorf("got %+v", got)
	}
	for limit, want := range map[string]Verdict{"p99=1s": Incomplete, "max=1s": Pass, "max=900ns": Fail} {
		r.Judge(testenv.Must(ParseLimit(limit)))
		if r.Verdict != want {
			t.Errorf("%s: %v", limit, r.Verdict)
		}
	}
}

func TestDriftTimelineAndSpikes(t *testing.T) {
	values := make([]int64, 100000)
	for i := range values {
		values[i] = 1000 + int64(i)
	}
	values[70000] = 9e6
	got := resultOf(values...).Threads[0]
	if got.Drift < 89900 || got.Drift > 90100 {
		t.Errorf("drift %d, want 90000", got.Drift)
	}
	line := got.Timeline
	if len(line.Max) > 256 || line.Max[70e9/line.Step] != 9e6 || line.Max[0] != 1000+line.Step/1e6-1 {
		t.Errorf("timeline %+v", line)
	}
	if len(got.Spikes) != 1 || got.Spikes[0].At != 70e9 || got.Spikes[0].Latency != 9e6 {
		t.Errorf("spikes %+v", got.Spikes)
	}
}

func TestUnknownIsNull(t *testing.T) {
	text := string(testenv.Must(json.Marshal(resultOf())))
	if !strings.Contains(text, `"drift_ns":null,"latency":{"count":0,"min_ns":null`) {
		t.Error(text)
	}
}

func TestHistogramOfAbsurdSizeIsRefused(t *testing.T) {
	text := testenv.Must(hdr.New(1, 1<<40, 5).Encode(hdr.V2CompressedEncodingCookieBase))
	if err := new(Histogram).UnmarshalText(text); err == nil || !strings.Contains(err.Error(), "5 digits") {
		t.Errorf("got %v", err)
	}
}
