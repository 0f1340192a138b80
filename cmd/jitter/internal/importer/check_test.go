package importer_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/takt/takt/cmd/jitter/internal/importer"
	"github.com/takt/takt/internal/testenv"
	"github.com/takt/takt/jitter"
)

type object = map[string]any

// edited returns the released result after edit has had its way with it, its thread and that thread's latency.
func edited(t *testing.T, edit func(result, thread, latency object)) []byte {
	var result object
	testenv.Check(t, json.Unmarshal([]byte(format1()), &result))
	thread := result["threads"].([]any)[0].(object)
	edit(result, thread, thread["latency"].(object))
	return testenv.Must(json.Marshal(result))
}

func judged(r *jitter.Result, limit string) jitter.Verdict {
	r.Judge(testenv.Must(jitter.ParseLimit(limit)))
	return r.Verdict
}

func TestContradictionsAreRefused(t *testing.T) {
	for want, edit := range map[string]func(result, thread, latency object){
		"holds 4 samples of a count of 500": func(_, thread, latency object) { thread["cycles"], latency["count"] = 500, 500 },
		"holds 4 samples of a count of 9": func(_, thread, latency object) {
			thread["cycles"], thread["dropped"], latency["count"] = 9, 1, 9
		},
		"mean is below":          func(_, _, latency object) { latency["mean_ns"] = 20_000 },
		"percentiles are not":    func(_, _, latency object) { latency["p99_ns"] = 30_000 },
		"no count":               func(_, _, latency object) { delete(latency, "count") },
		"above the maximum":      func(_, thread, _ object) { thread["spikes"] = []object{{"latency_ns": 5_000_000}} },
		"4 deadlines do not fit": func(result, _, _ object) { result["duration_ns"] = 1_000_000 },
		"ending is missing":      func(result, _, _ object) { delete(result, "ending") },
		"limits give fail":       func(result, _, _ object) { result["limits"] = []object{{"limit": "max=1us"}} },
		"limits give pass":       func(result, _, _ object) { result["verdict"] = "fail" },
	} {
		_, err := importer.Parse(edited(t, edit), 0)
		if err == nil || !strings.Contains(err.Error(), "damaged") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWhatIsLeftOutIsIncomplete(t *testing.T) {
	for name, edit := range map[string]func(result, thread, latency object){
		"deadlines":         func(result, _, _ object) { result["duration_ns"] = 1_000_000_000 },
		"a CPU":             func(result, _, _ object) { result["obtained"].(object)["cpus"] = "0-1" },
		"an unknown ending": func(result, _, _ object) { result["ending"] = "melted" },
		"latency":           func(_, thread, _ object) { delete(thread, "latency") },
	} {
		r, err := importer.Parse(edited(t, edit), 0)
		if err != nil || r.Verdict != jitter.Incomplete || len(r.Notes) == 0 || judged(r, "max=1h") != jitter.Incomplete {
			t.Errorf("%s: %v, %+v", name, err, r)
		}
	}
}

func TestMissingFigureIsUnknown(t *testing.T) {
	check := func(limit string, edit func(result, thread, latency object)) {
		t.Helper()
		text := edited(t, edit)
		use(t, text)
		r, err := importer.Parse(text, 0)
		if err != nil {
			t.Errorf("%s: %v", limit, err)
		} else if limit != "" && judged(r, limit) != jitter.Incomplete {
			t.Errorf("%s gives %v", limit, r.Verdict)
		}
	}
	check("missed=0", func(_, thread, _ object) { delete(thread, "missed") })
	check("p99=1h", func(_, thread, _ object) { delete(thread, "dropped") })
	check("duration=1ms", func(result, _, _ object) { delete(result, "duration_ns") })
	for _, name := range jitter.Distributions {
		for key, limit := range map[string]string{
			"mean_ns": name + ".mean=1ns", "max_ns": name + ".max=1h", "histogram": name + ".p99=1h", "min_ns": "", "p90_ns": "",
		} {
			check(limit, func(_, thread, _ object) { delete(thread[name].(object), key) })
		}
	}
}

func TestHistogramOfTheFirstReleaseKeepsItsCounts(t *testing.T) {
	r := testenv.Must(importer.Parse([]byte(dense+"# Missed Deadlines: 00005 00000\n# Dropped Samples: 00001 00000\n\n"), 0))
	for limit, want := range map[string]jitter.Verdict{"missed=5": jitter.Pass, "missed=4": jitter.Fail, "wake.p50=1ms": jitter.Incomplete} {
		if got := judged(r, limit); got != want {
			t.Errorf("%s gives %v", limit, got)
		}
	}
}
