package importer_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/takt/takt/cmd/jitter/internal/compare"
	"github.com/takt/takt/cmd/jitter/internal/importer"
	"github.com/takt/takt/cmd/jitter/internal/report"
	"github.com/takt/takt/internal/testing/resulttest"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

const denseHistogram = `# /dev/cpu_dma_latency set to 0us
# Histogram
000000 000000	000000	000000
000001 000000	000000	000000
000002 000090	000000	000090
000003 000008	000100	000108
# Total: 000000098 000000100 000000198
# Min Latencies: 00002 00003
# Avg Latencies: 00007 00003
# Max Latencies: 00450 00003 00450
# Histogram Overflows: 00002 00000 00002
# Histogram Overflow at cycle number:
# Thread 0: 00017 00040
# Thread 1:
`

const cyclictestJSON = `{
  "file_version": 1,
  "cmdline:": "cyclictest -h4 -i200 -t2 --json=a"b\c",
  "rt_test_version:": "2.40",
  "start_time": "Thu, 31 Dec 2026 23:10:39 +0100",
  "end_time": "Thu, 31 Dec 2026 23:10:49 +0100",
  "return_code": 0,
  "num_threads": 2,
  "resolution_in_ns": 0,
  "thread": {
    "0": {
      "histogram": {"2": 90, "3": 8},
      "cycles": 100,
      "min": 2,
      "max": 450,
      "avg": 7.00,
      "cpu": 3
    },
    "1": {
      "histogram": {      },
      "cycles": 0,
      "min": 1000000,
      "max": 0,
      "avg": -nan,
      "cpu": -1
    }
  }
}
`

// format1 is a result as the first release saved it.
func format1() string {
	return string(testenv.Must(os.ReadFile("../../../../jitter/testdata/format1.json")))
}

func judged(r *jitter.Result, limit string) jitter.Verdict {
	r.Judge(testenv.Must(jitter.ParseLimit(limit)))
	return r.Verdict
}

func load(t *testing.T, text string) (*jitter.Result, error) {
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := importer.Load(name, 0)
	if err == nil {
		resulttest.SameVerdictLater(t, r)
	}
	return r, err
}

func TestCyclictestFigures(t *testing.T) {
	sparse := regexp.MustCompile(`(?m)^(00000[01]|# Total).*\n`).ReplaceAllString(denseHistogram, "")
	for _, text := range []string{denseHistogram, sparse, cyclictestJSON} {
		r := testenv.Must(load(t, text))
		w := r.Threads[0].Wake
		got := []jitter.Nanos{w.Min, w.Mean, w.P90, w.P99, w.Max}
		if len(r.Threads) != 2 || w.Count != 100 || !slices.Equal(got, []jitter.Nanos{2000, 7000, 2000, jitter.Unknown, 450_000}) {
			t.Errorf("%+v", w)
		}
		r.Threads = r.Threads[:1]
		for limit, want := range map[string]jitter.Verdict{
			"wake.max=450us": jitter.Pass,
			"wake.max=449us": jitter.Fail,
			"wake.p98=3us":   jitter.Pass,
			"wake.p99=3us":   jitter.Fail,
			"wake.p99=100us": jitter.Incomplete,
			"wake.p99=1ms":   jitter.Pass,
			"max=450us":      jitter.Pass,
			"max=449us":      jitter.Fail,
			"p99=100us":      jitter.Incomplete,
			"missed=100%":    jitter.Incomplete,
		} {
			if judged(r, limit) != want {
				t.Errorf("%s gives %v", limit, r.Verdict)
			}
		}
		again := testenv.Must(load(t, string(testenv.Must(json.Marshal(r)))))
		if !reflect.DeepEqual(again.Threads, r.Threads) || !reflect.DeepEqual(again.Setup, r.Setup) {
			t.Errorf("saved and read again, it is %+v", again)
		}
	}
}

func TestHistogramOfTheFirstReleaseKeepsItsCounts(t *testing.T) {
	r := testenv.Must(load(t, denseHistogram+"# Missed Deadlines: 00005 00000\n# Dropped Samples: 00001 00000\n\n"))
	for limit, want := range map[string]jitter.Verdict{"missed=5": jitter.Pass, "missed=4": jitter.Fail, "wake.p50=1ms": jitter.Incomplete} {
		if judged(r, limit) != want {
			t.Errorf("%s gives %v", limit, r.Verdict)
		}
	}
}

func TestAbortedCyclictestRunIsIncomplete(t *testing.T) {
	one := strings.NewReplacer(`"cycles": 0`, `"cycles": 1`, `1000000`, `0`).Replace(cyclictestJSON)
	editedSample := func(flags string) string { return strings.Replace(one, "-i200", flags, 1) }
	for text, want := range map[string]jitter.Verdict{
		denseHistogram: jitter.Pass,
		denseHistogram + "# Break thread: 7\n# Break value: 450\n": jitter.Incomplete,
		editedSample("-i100000 -D10"):                              jitter.Pass,
		editedSample("-i100000 -l100"):                             jitter.Pass,
		editedSample("-i100000 -l101"):                             jitter.Incomplete,
		editedSample("-i100000 --smi -c 1 -D 12h"):                 jitter.Incomplete,
		editedSample("-i100000 -b449"):                             jitter.Incomplete,
		editedSample("-i100000 -b450"):                             jitter.Pass,
	} {
		r := testenv.Must(load(t, text))
		if judged(r, "wake.max=1ms") != want {
			t.Errorf("%q gives %v", r.Command, r.Verdict)
		}
	}
}

func TestSurroundingsChangeNothing(t *testing.T) {
	for _, text := range []string{denseHistogram, cyclictestJSON, format1()} {
		want := testenv.Must(load(t, text))
		for name, changed := range map[string]string{
			"CRLF":     strings.ReplaceAll(text, "\n", "\r\n"),
			"BOM":      "\ufeff" + text,
			"indented": "  " + strings.ReplaceAll(text, "\n", "\n  "),
			"logged": "$ sudo ./test.sh\n20261231 starting\n{\"format\":\"json\"}\n{ run; } | tee log\nWARN: debug fs not mounted\n" +
				text + "20261231 10:00:00 done\n$ \n",
			"spaces": strings.ReplaceAll(text, "\t", "    "),
		} {
			if got, err := load(t, changed); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s, %.30q: %v", name, text, err)
			}
		}
	}
}

func TestTruncationIsNeverMisread(t *testing.T) {
	for _, text := range []string{denseHistogram, cyclictestJSON, format1()} {
		want := testenv.Must(importer.Parse([]byte(text), 0))
		for n := 0; n < len(text); n += 1 + len(text)/1000 {
			got, err := importer.Parse([]byte(text[:n]), 0)
			if err == nil && got.Verdict != jitter.Incomplete && !reflect.DeepEqual(got, want) {
				t.Fatalf("cut to %q, it reads as %+v", text[:n], got)
			}
		}
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	bomb := string(testenv.Must(hdr.New(1, 1<<62, 5).Encode(hdr.V2CompressedEncodingCookieBase)))
	const onlyOverflows = "# Histogram\n# Min Latencies: 02000\n# Avg Latencies: 03000\n# Max Latencies: 09000\n# Histogram Overflows: 00009\n"
	for _, tt := range []struct{ text, want string }{
		{" \n", "empty"},
		{"hello", "neither a result"},
		{`{"name": "x"}`, "neither a result"},
		{"{\n\"name\": \"x\"\n}", "neither a result"},
		{"[1]", "neither a result"},
		{format1()[:900], "cut short"},
		{denseHistogram[:200], "cut short"},
		{`{"format": 2, "threads": 7}`, "format 2 is newer"},
		{`{"format": 1}`, "no threads"},
		{"{\n\"format\": 1,,}", "line 2"},
		{denseHistogram + denseHistogram, "second histogram"},
		{format1() + format1(), "more than one"},
		{cyclictestJSON + cyclictestJSON, "more than one"},
		{`{"format": 1, "verdict": "pass", "threads": [{"cycles": 5, "latency": {"count": 5}}]}`, "damaged"},
		{`{"format": 1, "threads": [{"latency": {"histogram": "` + bomb + `"}}]}`, "5 digits"},
		{`{"format": 1, "threads": [` + strings.Repeat("{},", 1e6) + `{}]}`, "far more"},
		{strings.Replace(denseHistogram, "000003 000008\t000100\t000108\n", "", 1), "rows are missing"},
		{strings.Replace(cyclictestJSON, `"file_version": 1`, `"file_version": 2`, 1), "version 2 is newer"},
		{onlyOverflows, "--unit ns"},
	} {
		if _, err := load(t, tt.text); err == nil || !strings.Contains(err.Error(), "file: ") || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%.60q gave %v, want %q", tt.text, err, tt.want)
		}
	}
	huge := testenv.Must(os.Create(filepath.Join(t.TempDir(), "huge")))
	defer huge.Close()
	_ = huge.Truncate(256e6 + 1)
	if _, err := importer.Load(huge.Name(), 0); err == nil || !strings.Contains(err.Error(), "256 MB") {
		t.Errorf("got %v", err)
	}
}

func TestPublishedSamples(t *testing.T) {
	dir := os.Getenv("TAKT_SAMPLES")
	if dir == "" {
		t.Skip("needs TAKT_SAMPLES, a directory of other people's cyclictest output")
	}
	files := append(testenv.Must(filepath.Glob(dir+"/*.hist")), testenv.Must(filepath.Glob(dir+"/*.json"))...)
	if len(files) == 0 {
		t.Fatal("no samples in", dir)
	}
	for _, name := range files {
		text := testenv.Must(os.ReadFile(name))
		for _, thread := range testenv.Must(importer.Load(name, 0)).Threads {
			micros := int64(thread.Wake.Max / 1000)
			if !bytes.Contains(text, fmt.Appendf(nil, " %05d", micros)) && !bytes.Contains(text, fmt.Appendf(nil, `"max": %d,`, micros)) {
				t.Errorf("%s has no maximum of %v", name, thread.Wake.Max)
			}
		}
	}
}

// parseAndRender does all that the command does with a file. Whatever opens must also render.
func parseAndRender(t *testing.T, text []byte) {
	r, err := importer.Parse(text, 0)
	if err != nil {
		return
	}
	limits := []jitter.Limit{testenv.Must(jitter.ParseLimit("wake.p99=1ms")), testenv.Must(jitter.ParseLimit("missed=1%"))}
	runs := []*compare.Run{compare.Summarise("a", r, nil), compare.Summarise("b", r, limits)}
	c := compare.Compare(runs, compare.Options{Limits: limits})
	for _, err := range []error{report.Text(io.Discard, r), report.HTML(io.Discard, r), c.Text(io.Discard), c.HTML(io.Discard)} {
		if err != nil {
			t.Error(err)
		}
	}
	testenv.Check(t, report.Verbose(io.Discard, r))
	_ = report.HLog(io.Discard, r) // which not every result has
}

func TestExtremeFiguresDoNotCrash(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 6))
	values := []string{"0", "1", "-1", "null", "99999", "1125899906842624", "72057594037927936", "9223372036854775806", "-9223372036854775808"}
	number := regexp.MustCompile(`(?m)\s-?\d+,?$|\s\d{5}\b`)
	for _, text := range []string{denseHistogram, cyclictestJSON, format1()} {
		places := number.FindAllStringIndex(text, -1)
		for range 300 {
			at := places[random.IntN(len(places))]
			start := at[0] + 1 // after the space
			end := at[1] - strings.Count(text[start:at[1]], ",")
			parseAndRender(t, []byte(text[:start]+values[random.IntN(len(values))]+text[end:]))
		}
	}
}

func TestResultWithAKeyMissingRenders(t *testing.T) {
	var result map[string]any
	testenv.Check(t, json.Unmarshal([]byte(format1()), &result))
	thread := result["threads"].([]any)[0].(map[string]any)
	objects := []any{result, thread, thread["latency"], thread["wake"], thread["work"], thread["finish"]}
	for _, object := range objects {
		members := object.(map[string]any)
		for key, value := range maps.Clone(members) {
			delete(members, key)
			parseAndRender(t, testenv.Must(json.Marshal(result)))
			members[key] = value
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{denseHistogram, cyclictestJSON, format1()} {
		f.Add([]byte(text))
	}
	for _, text := range samples() {
		f.Add([]byte(text))
	}
	f.Fuzz(parseAndRender)
}
