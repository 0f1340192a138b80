package jitter_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

type object = map[string]any

var distributionKeys = []string{"latency", "wake", "work", "finish"}

// format1 is a result as the first release saved it. It must always open.
func format1() []byte { return testenv.Must(os.ReadFile("testdata/format1.json")) }

func read(text []byte) (*jitter.Result, error) { return jitter.ReadResult(bytes.NewReader(text)) }

// edited returns the released result after edit has changed it, its thread or that thread's latency.
func edited(t *testing.T, edit func(result, thread, latency object)) []byte {
	var result object
	testenv.Check(t, json.Unmarshal(format1(), &result))
	thread := result["threads"].([]any)[0].(object)
	edit(result, thread, thread["latency"].(object))
	return testenv.Must(json.Marshal(result))
}

func judged(r *jitter.Result, limit string) jitter.Verdict {
	r.Judge(testenv.Must(jitter.ParseLimit(limit)))
	return r.Verdict
}

// ranked returns an edit that adds a ranking of the spikes over 100 ns.
func ranked(culprits ...object) func(result, thread, latency object) {
	return func(result, _, _ object) { result["ranking"] = object{"threshold_ns": 100, "culprits": culprits} }
}

func TestContradictionsAreRefused(t *testing.T) {
	for want, edit := range map[string]func(result, thread, latency object){
		"holds 4 samples of a count of 500": func(_, thread, latency object) { thread["cycles"], latency["count"] = 500, 500 },
		"holds 4 samples of a count of 9": func(_, thread, latency object) {
			thread["cycles"], thread["dropped"], latency["count"] = 9, 1, 9
		},
		"mean is below":       func(_, _, latency object) { latency["mean_ns"] = 20_000 },
		"percentiles are not": func(_, _, latency object) { latency["p99_ns"] = 30_000 },
		"no count":            func(_, _, latency object) { delete(latency, "count") },
		"above the maximum":   func(_, thread, _ object) { thread["spikes"] = []object{{"latency_ns": 5_000_000}} },
		"do not add up to its latency": func(_, thread, _ object) {
			thread["spikes"] = []object{{"latency_ns": 900, "parts": []object{{"ns": 500}, {"ns": 300}}}}
		},
		"parts of a spike": func(_, thread, _ object) {
			thread["spikes"] = []object{{"latency_ns": 900, "parts": []object{{"ns": -100}, {"ns": 1000}}}}
		},
		"are too many": func(_, thread, _ object) {
			thread["spikes"] = []object{{"latency_ns": 900, "parts": slices.Repeat([]object{{"ns": 1}}, 900)}}
		},
		"span of culprit 0":          ranked(object{"spikes": 2, "worst_ns": 900, "lost_ns": 1000, "span_ns": -1}),
		"impossible figures":         ranked(object{"spikes": 0, "worst_ns": 900, "lost_ns": 900}),
		"not between the threshold":  ranked(object{"spikes": 1, "worst_ns": 100, "lost_ns": 100}),
		"and the maximum of latency": ranked(object{"spikes": 1, "worst_ns": 5_000_000, "lost_ns": 5_000_000}),
		"does not fit its spikes":    ranked(object{"spikes": 2, "worst_ns": 900, "lost_ns": 2000}),
		"not in order": ranked(
			object{"spikes": 1, "worst_ns": 900, "lost_ns": 900},
			object{"spikes": 2, "worst_ns": 900, "lost_ns": 1500},
		),
		"4 deadlines do not fit": func(result, _, _ object) { result["duration_ns"] = 1_000_000 },
		"ending is missing":      func(result, _, _ object) { delete(result, "ending") },
		"limits give fail":       func(result, _, _ object) { result["limits"] = []object{{"limit": "max=1us"}} },
		"limits give pass":       func(result, _, _ object) { result["verdict"] = "fail" },
	} {
		_, err := read(edited(t, edit))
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
		r, err := read(edited(t, edit))
		if err != nil || r.Verdict != jitter.Incomplete || len(r.Notes) == 0 || judged(r, "max=1h") != jitter.Incomplete {
			t.Errorf("%s: %v, %+v", name, err, r)
		}
	}
}

func TestMissingFigureIsUnknown(t *testing.T) {
	check := func(limit string, edit func(result, thread, latency object)) {
		t.Helper()
		r, err := read(edited(t, edit))
		if err != nil {
			t.Errorf("%s: %v", limit, err)
		} else if limit != "" && judged(r, limit) != jitter.Incomplete {
			t.Errorf("%s gives %v", limit, r.Verdict)
		}
	}
	check("missed=0", func(_, thread, _ object) { delete(thread, "missed") })
	check("p99=1h", func(_, thread, _ object) { delete(thread, "dropped") })
	check("duration=1ms", func(result, _, _ object) { delete(result, "duration_ns") })
	for _, name := range distributionKeys {
		for key, limit := range map[string]string{
			"mean_ns": name + ".mean=1ns", "max_ns": name + ".max=1h", "histogram": name + ".p99=1h", "min_ns": "", "p90_ns": "",
		} {
			check(limit, func(_, thread, _ object) { delete(thread[name].(object), key) })
		}
	}
}

func TestFormat1OpensWhole(t *testing.T) {
	r := testenv.Must(read(format1()))
	var before, after object
	testenv.Check(t, json.Unmarshal(format1(), &before))
	testenv.Check(t, json.Unmarshal(testenv.Must(json.Marshal(r)), &after))
	for i, thread := range before["threads"].([]any) {
		for _, name := range distributionKeys {
			d := r.Threads[i].Distribution(name)
			if d.Histogram.Total() != int64(d.Count) || d.Percentile(99) != d.P99 {
				t.Errorf("%s is %+v", name, d)
			}
			// Compressed text may differ between versions of Go.
			thread.(object)[name].(object)["histogram"] = string(testenv.Must(d.Histogram.MarshalText()))
		}
	}
	before["sampling"] = object{"deadlines": "aligned"} // which the migration adds
	if !reflect.DeepEqual(before, after) {
		t.Errorf("it is saved again as %v", after)
	}
}

func TestAnOldRunWithoutDeadlinesPassesNoLimitOnMissed(t *testing.T) {
	text := edited(t, func(result, _, _ object) {
		result["obtained"] = object{"method": "relative", "cpus": "2-3", "policy": "rr", "cstates": "disable"}
		result["limits"] = []object{}
		result["verdict"] = "none"
	})
	var plain jitter.Result
	testenv.Check(t, json.Unmarshal(text, &plain))
	want := jitter.Setup{Method: jitter.Relative, CPUs: rt.CPUSet{2, 3}, Policy: rt.RR, CStates: jitter.Disable}
	for way, r := range map[string]*jitter.Result{"json.Unmarshal": &plain, "ReadResult": testenv.Must(read(text))} {
		if judged(r, "missed=0") != jitter.Incomplete {
			t.Errorf("after %s, a run without deadlines has the verdict %v on missed", way, r.Verdict)
		}
	}
	got := testenv.Must(read(text)).Setup
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the setup is %+v", got)
	}
}

func TestReadResultRefusesOtherText(t *testing.T) {
	for _, text := range []string{`{"name": "x"}`, `{"format": "json"}`, "[1]", "null"} {
		if _, err := read([]byte(text)); !errors.Is(err, jitter.ErrNotResult) {
			t.Errorf("%s gave %v", text, err)
		}
	}
	whole := string(format1())
	for _, tt := range []struct{ text, want string }{
		{"", "unexpected end"},
		{whole[:900], "unexpected end"},
		{whole + whole, "after top-level value"},
		{`{"format": 2, "threads": 7}`, "format 2 is newer"},
		{`{"format": 1}`, "no threads"},
		{`{"format": 1, "threads": [` + strings.Repeat("{},", 10_000) + `{}]}`, "far more"},
	} {
		if _, err := read([]byte(tt.text)); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%.40q gave %v, want %q", tt.text, err, tt.want)
		}
	}
}

func TestImpossibleTracksAreRefused(t *testing.T) {
	readTrack := func(track object) error {
		_, err := read(edited(t, func(_, thread, _ object) {
			thread["spikes"] = []object{{"at_ns": 0, "latency_ns": 900, "tracks": []object{track}}}
		}))
		return err
	}
	slice := func(at, length any) object { return object{"kind": "task", "at_ns": at, "ns": length} }
	of := func(list ...object) object { return object{"slices": list} }
	testenv.Check(t, readTrack(of(slice(-1000, 1900), slice(0, 10), slice(900, 0))))
	for name, track := range map[string]object{
		"out of order":         of(slice(10, 1), slice(9, 1)),
		"begins too late":      of(slice(901, 0)),
		"begins too early":     of(slice(int64(-1<<60), 1)),
		"ends too late":        of(slice(-100, 1001)),
		"a negative length":    of(slice(0, -1)),
		"an unknown length":    of(slice(0, nil)),
		"an unknown start":     of(slice(nil, 0)),
		"a negative pid":       of(object{"at_ns": 0, "ns": 1, "pid": -1}),
		"a negative CPU":       {"cpu": -1},
		"a negative remainder": {"omitted": -1},
	} {
		err := readTrack(track)
		if err == nil || !strings.Contains(err.Error(), "spikes are impossible") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheTracksOfARunAreReadBack(t *testing.T) {
	testenv.Root(t)
	c := jitter.Config{Rate: ticker.Every(time.Millisecond), Duration: 200 * time.Millisecond, Trace: jitter.TraceStacks}
	measured, err := jitter.Measure(t.Context(), c)
	if err != nil {
		t.Skipf("no traced run can be made here: %v", err)
	}
	saved, err := read(testenv.Must(json.Marshal(measured)))
	if err != nil {
		t.Fatal(err)
	}
	tracks := 0
	for i, thread := range measured.Threads {
		for j, spike := range thread.Spikes {
			tracks += len(spike.Tracks)
			got := saved.Threads[i].Spikes[j].Tracks
			if !reflect.DeepEqual(got, spike.Tracks) {
				t.Errorf("%+v came back as %+v", spike.Tracks, got)
			}
		}
	}
	if tracks == 0 {
		t.Error("no spike has a track")
	}
}

func TestAnOldIncompleteImportDoesNotBecomeAPass(t *testing.T) {
	r := testenv.Must(read(edited(t, func(result, _, _ object) {
		result["obtained"].(object)["method"] = "cyclictest"
		result["verdict"] = "incomplete"
	})))
	if r.Verdict != jitter.Incomplete || judged(r, "max=1h") != jitter.Incomplete {
		t.Errorf("%s, with the notes %q", r.Verdict, r.Notes)
	}
}
