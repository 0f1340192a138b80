package report

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// update publishes r, and returns the series of the file.
func update(t *testing.T, ms *Metrics, r *jitter.Result) map[string]float64 {
	series := map[string]float64{}
	for line := range strings.Lines(render(t, ms.Write, r)) {
		if line[0] != '#' {
			space := strings.LastIndex(line, " ")
			series[line[:space]] = testenv.Must(strconv.ParseFloat(strings.TrimSpace(line[space:]), 64))
		}
	}
	ms.Published(r)
	return series
}

func withCulprits(threshold jitter.Nanos, culprits ...jitter.Culprit) *jitter.Result {
	return &jitter.Result{Ending: jitter.Running, Ranking: &jitter.Ranking{Threshold: threshold, Culprits: culprits}}
}

func TestCountersNeverFallAsTasksComeAndGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var ranking cause.Ranking
	var ms Metrics
	var before map[string]float64
	spikes := 0.0
	for round := range 300 {
		for range 50 { // ever worse, so that new names keep reaching the top
			spike := cause.Spike{Length: 100_001 + random.Int64N(1000)*int64(round*round)}
			ranking.Add(&spike, cause.Explanation{Cause: jitter.CausePreempted, Name: fmt.Sprint("task", 3*round+random.IntN(300))})
			spikes++
		}
		var culprits []jitter.Culprit
		for _, c := range ranking.Culprits(1e6) {
			culprits = append(culprits, jitter.Culprit{Cause: c.Cause, Name: c.Name, Spikes: jitter.Count(c.Spikes), Lost: jitter.Nanos(c.Lost)})
		}
		now := update(t, &ms, withCulprits(defaultThreshold, culprits...))
		for name, old := range before {
			value, kept := now[name]
			if !kept || value < old {
				t.Fatalf("round %d: %s fell from %v to %v", round, name, old, value)
			}
		}
		before = now
	}
	labels, sum := 0, 0.0
	for name, value := range before {
		if strings.HasPrefix(name, "jitter_spikes_total") {
			labels++
			sum += value
		}
	}
	if labels != maxLabelled+1 || sum != spikes {
		t.Errorf("%d series count %v spikes of %v", labels, sum, spikes)
	}
}

func TestOnlySpikesOverTheFixedThresholdCount(t *testing.T) {
	const series = `jitter_spikes_total{cause="preempted",culprit="hog"}`
	hog := jitter.Culprit{Cause: jitter.CausePreempted, Name: "hog", Spikes: 3, Lost: 1e6}
	limit := func(r *jitter.Result, text string) *jitter.Result {
		r.Judge(testenv.Must(jitter.ParseLimit(text)))
		return r
	}
	generous := limit(withCulprits(1e9), "max=1s")
	generous.Ranking.Wider = withCulprits(defaultThreshold, hog).Ranking
	for name, c := range map[string]struct {
		result            *jitter.Result
		spikes, threshold float64
	}{
		"quiet":    {withCulprits(20e3, hog), 0, 100e-6},
		"noisy":    {withCulprits(defaultThreshold, hog), 3, 100e-6},
		"tight":    {limit(withCulprits(20e3, hog), "max=20us"), 3, 20e-6},
		"generous": {generous, 3, 100e-6},
	} {
		got := update(t, new(Metrics), c.result)
		if got[series] != c.spikes || got["jitter_spike_threshold_seconds"] != c.threshold {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestTheRecentMaximum(t *testing.T) {
	var ms Metrics
	thread := jitter.Thread{Name: "a", Latency: jitter.Distribution{Max: jitter.Unknown}}
	counts := map[jitter.Nanos]int64{}
	for i, step := range []struct {
		latency jitter.Nanos // 0 for no cycle
		dropped jitter.Count
		ending  jitter.Ending
		want    jitter.Nanos // 0 for no series
	}{
		{0, 0, jitter.Running, 0},
		{900, 0, jitter.Running, 900},
		{100, 0, jitter.Running, 100},
		{0, 0, jitter.Running, 0},
		{100, 1, jitter.Running, 900},
		{500, 0, jitter.Running, 500},
		{100, 0, jitter.Complete, 500},
	} {
		if step.latency > 0 {
			counts[step.latency]++
			thread.Latency.Max = 900
		}
		thread.Dropped += step.dropped
		thread.Latency.Histogram = nil
		for _, low := range []jitter.Nanos{100, 500, 900} {
			thread.Latency.Histogram = append(thread.Latency.Histogram, jitter.Bucket{Low: low, Count: counts[low]})
		}
		series := update(t, &ms, &jitter.Result{Ending: step.ending, Threads: []jitter.Thread{thread}})
		got, written := series[`jitter_latency_recent_max_seconds{thread="a"}`]
		if got != float64(step.want)/1e9 || written != (step.want > 0) {
			t.Errorf("update %d: %v, want %v", i, got, step.want)
		}
	}
}

func TestMetricsKeepNamesAsText(t *testing.T) {
	culprit := jitter.Culprit{Cause: jitter.CausePreempted, Name: awkwardName, Spikes: 1, Lost: 1e6}
	twin := culprit
	twin.Name = strings.ReplaceAll(awkwardName, "\xff", "\xfe") // which is shown the same
	text := render(t, new(Metrics).Write, withCulprits(defaultThreshold, culprit, twin))
	want := `jitter_spikes_total{cause="preempted",culprit="\"a\\\\n<script>]]>\\x00\\x1b` + "\uFFFD\"} 2\n"
	if !strings.Contains(text, want) {
		t.Errorf("no %s in\n%s", want, text)
	}
	t.Run("promtool", func(t *testing.T) {
		check := exec.CommandContext(t.Context(), testenv.Program(t, "promtool"), "check", "metrics")
		check.Stdin = strings.NewReader(text)
		if output, err := check.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	})
}
