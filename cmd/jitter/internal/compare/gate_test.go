package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/synthetic"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

func allowing(t *testing.T, values ...string) Options {
	options := Options{Tolerance: DefaultTolerance}
	for _, value := range values {
		testenv.Check(t, options.Allow(value))
	}
	return options
}

func TestChosenFigures(t *testing.T) {
	before := run(1, 5000)
	result := synthetic.Result(1, 1, time.Minute, 5000)
	result.Threads[0].Latency.Max = 10e6
	spiked := Summarise("spiked", result, nil)
	slower := run(2, 6500)
	slower.Facts["policy"] = "other"
	slower.Facts["work"] = "1ms"
	for _, tt := range []struct {
		after *Run
		flags string
		want  jitter.Verdict
	}{
		{spiked, "10%", jitter.Pass},
		{spiked, "max=10%", jitter.Fail},
		{spiked, "10% max=10%", jitter.Fail},
		{spiked, "work.p99=10%", jitter.Incomplete},
		{slower, "10%", jitter.Incomplete},
		{slower, "p99=90%", jitter.Pass},
		{slower, "90% p50=10%", jitter.Incomplete},
	} {
		c := Compare([]*Run{before, tt.after}, allowing(t, strings.Fields(tt.flags)...))
		if c.Overall() != tt.want {
			t.Errorf("%s at %s: %v, with %v", tt.after.Name, tt.flags, c.Overall(), c.rows[1].Outcomes)
		}
	}
	for _, bad := range []string{"", "10", "-5%", "p98=10%", "p99=", "=5%"} {
		if new(Options).Allow(bad) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

// repeats returns a group whose runs have these values of one figure, in µs. A negative value is unknown.
func repeats(kind int, values ...float64) *Run {
	var runs []*Run
	for _, value := range values {
		view := new(runView)
		for i := range view.Figures {
			view.Figures[i].kind = i
		}
		view.Figures[kind].Value = 1000 * value
		runs = append(runs, &Run{Files: []string{"run"}, Complete: true, latency: view})
	}
	return group(fmt.Sprint(values), runs)
}

func TestGroupsAreJudgedByTheirVariation(t *testing.T) {
	for _, tt := range []struct {
		kind          int
		before, after []float64
		want          jitter.Verdict
	}{
		{p99, []float64{7, 8, 9, 13, 14}, []float64{7, 8, 13, 14, 15}, jitter.Pass},
		{p99, []float64{7, 8, 9, 13, 14}, []float64{7, 8, 9, 13, 900}, jitter.Pass},
		{p99, []float64{7, 8, 9, 13, 14}, []float64{1, 2, 3, 4, 5}, jitter.Pass},
		{p99, []float64{7, 8, 9, 13, 14}, []float64{15, 16, 18, 26, 28}, jitter.Fail},
		{p99, []float64{7, 8, 9, 13, 14}, []float64{8, 90, 91, 92, 93}, jitter.Incomplete},
		{p99, []float64{7, 8, 9, 13, 14}, []float64{15, 16, 18, 26}, jitter.Incomplete},
		{p99, []float64{7, 8, 9, 13, 14}, []float64{7, 8, 9}, jitter.Incomplete},
		{p99, []float64{7, 8, 9, 13, 14}, []float64{7, 8, 9, 13, -1}, jitter.Incomplete},
		{maximum, []float64{29, 30, 31, 32, 33}, []float64{28, 34, 1850, 1900, 1910}, jitter.Incomplete},
		{maximum, []float64{29, 30, 31, 32, 33}, []float64{1700, 1800, 1850, 1900, 1910}, jitter.Fail},
		{maximum, []float64{29, 30, 31, 32, 33}, []float64{28, 30, 31, 34, 1910}, jitter.Pass},
		{p999, []float64{57, 60, 88, 291, 1038}, []float64{876, 879, 1065, 2265, 2420}, jitter.Incomplete},
		{p50, []float64{10, 10, 10, 10, 10}, []float64{9, 28, 28, 28, 29}, jitter.Incomplete},
		{p50, []float64{10, 10, 10, 10, 10}, []float64{10, 10, 10, 10, 90}, jitter.Incomplete},
		{p99, []float64{7, 8, 9, 13, 14}, []float64{7, 8, 9, 900, 900}, jitter.Incomplete},
	} {
		c := Compare([]*Run{repeats(tt.kind, tt.before...), repeats(tt.kind, tt.after...)}, allowing(t, "10%"))
		if c.Overall() != tt.want {
			t.Errorf("%s of %v, then %v: %v, with %v", kindNames[tt.kind], tt.before, tt.after, c.Overall(), c.findings())
		}
	}
}

func TestPassTellsOfTheRunsThatAMedianHides(t *testing.T) {
	c := Compare([]*Run{repeats(maximum, 29, 30, 31, 32, 33), repeats(maximum, 28, 30, 31, 1900, 1910)}, allowing(t, "10%"))
	const want = "far higher in max (up to 1.91ms, in 2 of 5 runs)"
	if c.Overall() != jitter.Pass || !strings.Contains(fmt.Sprint(c.findings()), want) {
		t.Errorf("%v, with %v", c.Overall(), c.findings())
	}
}

func TestDirectories(t *testing.T) {
	// load saves five runs, of which the last is edited, and reads them as a group.
	load := func(edit func(*jitter.Result)) *Run {
		dir := t.TempDir()
		for i := range uint64(minRuns) {
			r := synthetic.Result(i, 1, time.Minute, 5000)
			r.Start = time.Unix(int64(i+1)*60, 0)
			if i == minRuns-1 {
				edit(r)
			}
			testenv.Check(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".json")), testenv.Must(json.Marshal(r)), 0o600))
		}
		return Load(testenv.Must(List([]string{dir})), 0, Options{})[0]
	}
	whole := load(func(*jitter.Result) {})
	disturbed := load(func(r *jitter.Result) { r.Ending = jitter.Disturbed })
	for after, want := range map[*Run]string{whole: "pass", disturbed: "incomplete"} {
		var text bytes.Buffer
		testenv.Check(t, Compare([]*Run{whole, after}, allowing(t, "25%")).JSON(&text))
		var got jsonComparison
		testenv.Check(t, json.Unmarshal(text.Bytes(), &got))
		if string(got.Verdict) != want || len(got.Runs[1].Figures[0].Runs) != minRuns {
			t.Errorf("want %s: %s", want, &text)
		}
	}
	mixed := load(func(r *jitter.Result) { r.Obtained["priority"] = "7" })
	if mixed.Err == nil || !strings.Contains(mixed.Err.Error(), "4.json") {
		t.Errorf("mixed settings: %v", mixed.Err)
	}
	copied := load(func(r *jitter.Result) {
		*r = *synthetic.Result(0, 1, time.Minute, 5000)
		r.Start = time.Unix(60, 0)
	})
	if copied.Err == nil || !strings.Contains(copied.Err.Error(), "4.json are the same run") {
		t.Errorf("a copy: %v", copied.Err)
	}
	if _, err := List([]string{t.TempDir()}); err == nil {
		t.Error("an empty directory was accepted")
	}
}
