package main

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/cmd/jitter/internal/files"
	"github.com/takt/takt/cmd/jitter/internal/report"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

const awkwardLabel = "a \"b\"\\\xff=</x>&\n\x01"

// export runs a short measurement, and returns its exit code, its result and its number of cycles.
func export(t *testing.T, flags ...string) (code int, r jitter.Result, cycles jitter.Count) {
	path := filepath.Join(t.TempDir(), "run.json")
	p := prepare(t, append([]string{"--duration", "500ms", "--policy", "other", "--trace", "off", "--json", path}, flags...)...)
	code = p.run(t)
	saved := testenv.Must(jitter.ReadResult(bytes.NewReader(testenv.Must(os.ReadFile(path)))))
	for _, thread := range saved.Threads {
		cycles += thread.Cycles
	}
	return code, *saved, cycles
}

func TestSamplesAreEveryCycle(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "cycles.csv")
	code, r, _ := export(t, "--samples", path)
	rows := testenv.Must(csv.NewReader(bytes.NewReader(testenv.Must(os.ReadFile(path)))).ReadAll())
	if code != exitOK {
		t.Fatalf("exit code %d, notes %q", code, r.Notes)
	}
	for _, thread := range r.Threads {
		var deadlines, worst int64
		for _, row := range rows[1:] {
			if row[0] == fmt.Sprint(int64(thread.CPU)) {
				worst = max(worst, testenv.Must(strconv.ParseInt(row[2], 10, 64)))
				deadlines += 1 + testenv.Must(strconv.ParseInt(row[3], 10, 64))
			}
		}
		if deadlines != int64(thread.Deadlines()) || worst != int64(thread.Latency.Max) {
			t.Errorf("%s: the rows have %d deadlines and max %d, want %d and %d",
				thread.Name, deadlines, worst, thread.Deadlines(), thread.Latency.Max)
		}
	}
}

func TestSamplesThatCannotBeWrittenAreCounted(t *testing.T) {
	t.Parallel()
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := unix.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	reader := testenv.Must(os.OpenFile(pipe, os.O_RDONLY|unix.O_NONBLOCK, 0))
	defer reader.Close()
	testenv.Must(unix.FcntlInt(reader.Fd(), unix.F_SETPIPE_SZ, 4096))
	for _, path := range []string{"/dev/full", pipe} {
		code, r, cycles := export(t, "--samples", path, "--period", "100us", "--duration", "1s")
		rows := bytes.Count(testenv.Must(io.ReadAll(reader)), []byte("\n"))
		want := fmt.Sprintf("lost %v of %v samples", cycles-jitter.Count(max(rows-1, 0)), cycles)
		if code != exitError || r.Ending != jitter.Complete || !strings.Contains(strings.Join(r.Notes, " "), want) {
			t.Errorf("%s: exit code %d, ending %s, notes %q; want %q", path, code, r.Ending, r.Notes, want)
		}
	}
}

func TestCheckpointsCountUnwrittenSamples(t *testing.T) {
	var w sampleWriter
	notes := func(cycles jitter.Count, written int64) string {
		w.samplesWritten.Store(written)
		return strings.Join(w.noteBacklog(&jitter.Result{Threads: []jitter.Thread{{Cycles: cycles}}}).Notes, " ")
	}
	keepingUp := notes(100, 99) + notes(200, 199)
	stuck := notes(300, 199)
	if keepingUp != "" || !strings.Contains(stuck, "101 of the 300") {
		t.Errorf("notes %q while keeping up, and %q when stuck", keepingUp, stuck)
	}
}

func TestSamplesAreWrittenWithoutAllocating(t *testing.T) {
	log := testenv.Must(testenv.Must(files.Open(t.Context(), "-", io.Discard)).Log())
	w := sampleWriter{batch: make([]jitter.Sample, 1000)}
	allocations := testing.AllocsPerRun(10, func() { _ = w.writeBatch(log, 1) })
	if allocations != 0 || w.samplesWritten.Load() == 0 {
		t.Errorf("%v allocations for %d rows", allocations, w.samplesWritten.Load())
	}
}

func TestMetricsAreWrittenDuringTheRun(t *testing.T) {
	defer func(old time.Duration) { checkpointEvery = old }(checkpointEvery)
	checkpointEvery = time.Millisecond
	path := filepath.Join(t.TempDir(), "jitter.prom")
	out := outputs{files: map[string]*files.File{"metrics": testenv.Must(files.Open(t.Context(), path, nil))}}
	done := make(chan struct{})
	var length jitter.Nanos
	out.writeCheckpoints(done, nil, func() *jitter.Result {
		length += jitter.Nanos(time.Second)
		if length.Duration() == 2*time.Second {
			close(done)
		}
		return &jitter.Result{Ending: jitter.Running, Duration: length}
	})
	text := string(testenv.Must(os.ReadFile(path)))
	if !strings.Contains(text, fmt.Sprintf("\njitter_measured_seconds_total %v\n", length.Duration().Seconds())) {
		t.Errorf("the file is not the last checkpoint:\n%s", text)
	}
}

func TestMetricsSuitPrometheus(t *testing.T) {
	t.Parallel()
	promtool := testenv.Program(t, "promtool")
	for _, flags := range [][]string{{"--work", "5us"}, {"--method", "poll"}, {"--method", "ticker"}} {
		path := filepath.Join(t.TempDir(), "jitter.prom")
		export(t, append(flags, "--metrics", path, "--label", awkwardLabel, "--limit", "max=1ns")...)
		text := string(testenv.Must(os.ReadFile(path)))
		check := exec.CommandContext(t.Context(), promtool, "check", "metrics")
		check.Stdin = strings.NewReader(text)
		if output, err := check.CombinedOutput(); err != nil {
			t.Errorf("%v: %v: %s", flags, err, output)
		}
		for _, want := range []string{`{verdict="fail"} 1`, `{limit="max=1ns"} 1`, `{key="a \"b\"\\` + "\uFFFD" + `",value="</x>&\n`} {
			if !strings.Contains(text, want) {
				t.Errorf("%v: no %s in\n%s", flags, want, text)
			}
		}
		if strings.Contains(text, "922337203") {
			t.Errorf("%v: an unknown figure is in\n%s", flags, text)
		}
	}
}

func TestMetricsBucketsAreCumulative(t *testing.T) {
	latency := jitter.Distribution{Histogram: jitter.Histogram{{Low: 1000, Count: 3}, {Low: 1500, Count: 2}}}
	var text strings.Builder
	if err := new(report.Metrics).Write(&text, &jitter.Result{Threads: []jitter.Thread{{Name: "a", Latency: latency}}}); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`le="0.000001"} 3`, `le="0.000002"} 5`, `le="+Inf"} 5`, `_sum{thread="a"} 6e-06`} {
		if !strings.Contains(text.String(), want+"\n") {
			t.Errorf("no %s in\n%s", want, &text)
		}
	}
}

func TestJUnitIsGreenOnlyForACompleteRun(t *testing.T) {
	for _, c := range []struct {
		file, limit      string
		failures, errors int
	}{
		{"work.json", "max=1h", 0, 0},
		{"work.json", "max=1ns", 1, 0},
		{"failed.json", "work.max=1h", 0, 1},
		{"interrupted.json", "max=1h", 0, 1},
	} {
		var got struct {
			Cases []struct {
				Failures []string `xml:"failure"`
				Errors   []string `xml:"error"`
			} `xml:"testsuite>testcase"`
		}
		text := render(t, "report", []string{c.file}, "--limit", c.limit, "--junit", "-")
		if err := xml.Unmarshal([]byte(text), &got); err != nil || len(got.Cases) != 2 {
			t.Fatalf("%v: %v in\n%s", c, err, text)
		}
		if len(got.Cases[0].Failures) != c.failures || len(got.Cases[0].Errors)+len(got.Cases[1].Errors) != c.errors {
			t.Errorf("%v: got\n%s", c, text)
		}
	}
}

func TestJUnitKeepsLabelsAsText(t *testing.T) {
	var text bytes.Buffer
	if err := report.JUnit(&text, &jitter.Result{Labels: map[string]string{"key": awkwardLabel}}); err != nil {
		t.Fatal(err)
	}
	var got struct {
		Properties []struct {
			Value string `xml:"value,attr"`
		} `xml:"testsuite>properties>property"`
	}
	if err := xml.Unmarshal(text.Bytes(), &got); err != nil {
		t.Fatal(err)
	}
	value := got.Properties[len(got.Properties)-1].Value
	if value != "a \"b\"\\\uFFFD=</x>&\n\uFFFD" {
		t.Errorf("the label came back as %q", value)
	}
}

func TestMetricsExistFromTheStart(t *testing.T) {
	t.Parallel()
	p := prepare(t, strings.Fields("--duration 0 --period 5ms --policy other --trace off --metrics jitter.prom --json run.json")...)
	testenv.Check(t, p.Start())
	eventually(t, "the metrics", func() bool { return p.has("jitter.prom") })
	if p.has("run.json") || !strings.Contains(p.file("jitter.prom"), "\njitter_running 1\n") {
		t.Errorf("the metrics came no sooner than the first checkpoint, or are not those of a run under way:\n%s", p.file("jitter.prom"))
	}
	p.interrupt(t)
}

func TestAFailedCheckpointLosesNoMaximum(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "out")
	path := filepath.Join(dir, "jitter.prom")
	testenv.Check(t, os.Mkdir(dir, 0o700))
	out := outputs{files: map[string]*files.File{"metrics": testenv.Must(files.Open(t.Context(), path, nil))}}
	save := func(h ...jitter.Bucket) error {
		thread := jitter.Thread{Name: "a", Latency: jitter.Distribution{Max: 900, Histogram: h}}
		return out.saveCheckpoint("metrics", &jitter.Result{Ending: jitter.Running, Threads: []jitter.Thread{thread}})
	}
	low, middle, high := jitter.Bucket{Low: 100, Count: 1}, jitter.Bucket{Low: 500, Count: 1}, jitter.Bucket{Low: 900, Count: 1}
	testenv.Check(t, save(high))
	testenv.Check(t, os.RemoveAll(dir))
	if save(middle, high) == nil {
		t.Fatal("a checkpoint was written without its directory")
	}
	testenv.Check(t, os.Mkdir(dir, 0o700))
	testenv.Check(t, save(low, middle, high))
	text := string(testenv.Must(os.ReadFile(path)))
	if !strings.Contains(text, `jitter_latency_recent_max_seconds{thread="a"} 0.0000005`+"\n") {
		t.Errorf("\n%s", text)
	}
}

// A run ranks by a threshold of its own, which the metrics must recognise.
func TestMetricsCountTheSpikesOfARun(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"p50=1h", "max=1h", "max=1ns"} {
		path := filepath.Join(t.TempDir(), "jitter.prom")
		_, r, _ := export(t, "--metrics", path, "--limit", limit)
		text := string(testenv.Must(os.ReadFile(path)))
		first, _ := r.Ranking.First()
		want := first != nil && (limit == "max=1ns" || first.Worst.Duration() > 100*time.Microsecond)
		if strings.Contains(text, "\njitter_spikes_total{") != want {
			t.Errorf("%s: the first culprit is %+v, and the metrics are\n%s", limit, first, text)
		}
	}
}

func TestATraceIsWrittenByARunAndByReport(t *testing.T) {
	t.Parallel()
	p := prepare(t, "--profile", "p.toml", "--duration", "100ms", "--json", "run.json").write(t, "p.toml", `perfetto = "trace.json"`)
	code := p.run(t)
	again := prepare(t, "report", filepath.Join(p.Dir, "run.json"), "--perfetto", "-")
	if code != exitOK || again.run(t) != exitOK || again.stdout.String() != p.file("trace.json") {
		t.Errorf("exit code %d, or the two traces differ:\n%s%s", code, &p.stderr, &again.stderr)
	}
	if !strings.Contains(p.file("trace.json"), "Spike 01: ") {
		t.Errorf("the trace is %s", p.file("trace.json"))
	}
}
