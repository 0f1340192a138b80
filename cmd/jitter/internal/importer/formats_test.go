package importer_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/takt/takt/cmd/jitter/internal/importer"
	"github.com/takt/takt/cmd/jitter/internal/report"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// samples returns a file of each format, by name.
func samples() map[string]string {
	all := map[string]string{}
	for _, entry := range testenv.Must(os.ReadDir("testdata")) {
		if !entry.IsDir() && entry.Name() != "timerlat-noheader.txt" {
			all[entry.Name()] = string(testenv.Must(os.ReadFile("testdata/" + entry.Name())))
		}
	}
	hiccups := hdr.New(20_000, 3600e9, 2) // jHiccup's buckets
	_ = hiccups.RecordValues(50_000, 999)
	_ = hiccups.RecordValue(7_000_000)
	encoded := testenv.Must(hiccups.Encode(hdr.V2CompressedEncodingCookieBase))
	all["hiccup.hlog"] = fmt.Sprintf("#[Histogram log format version 1.2]\n0.127,1.007,7.012,%s\n", encoded)
	all["quiet-hwlatdetect"] = strings.Replace(all["hwlat-zero.txt"], "Latency: 0us", "Latency: Below threshold", 1)
	return all
}

func TestFiguresOfEachFormat(t *testing.T) {
	for name, want := range map[string]struct{ figures, pass, fail, incomplete string }{
		"summary-only.txt":       {"T0 40000 61000; T1 39996 118000; ", "wake.max=118us", "wake.max=117us", "wake.p99=100us work.max=1s"},
		"screen-capture.txt":     {"T0 80 33000; ", "wake.mean=7us", "wake.max=32us", "missed=0"},
		"verbose-stream.txt":     {"T0 4 41000; ", "wake.p25=5us wake.p75=7us", "wake.p25=4us", "duration=1ms"},
		"stripped-histogram.tsv": {"T0 100 ?; T1 100 ?; ", "", "wake.p99=3us", "wake.max=1h wake.p100=1h wake.p99=4us wake.mean=1h"},
		"timerlat-hist.txt":      {"cpu2 1000 17000; ", "wake.p99=4us duration=1s", "wake.p99.1=16us max=16us", "missed=0"},
		"oslat.txt":              {"cpu1 34550267 2131000; ", "p99.99=5us", "max=2130us", "p99.999=1ms mean=1s hardware.max=1s"},
		"oslat.json":             {"cpu1 34550267 2131000; ", "p99.99=5us", "max=2130us", "p99.999=1ms missed=0"},
		"hwlatdetect.txt":        {"hardware 120 27000; ", "hardware.max=27us", "hardware.max=26us", "p99=1s"},
		"quiet-hwlatdetect":      {"hardware 300 ?; ", "hardware.max=15us max=15us", "", "hardware.max=14us max=14us"},
		"hiccup.hlog":            {"all 1000 7012351; ", "p99.9=66us", "max=6999us", "mean=1s missed=0"},

		"cyclictest-ctrlc-last.txt": {"T0 52000 19000; T1 51999 240000; ", "max=240us", "wake.max=100us max=100us", ""},
		"cyclictest-ctrlc.txt":      {"T0 52000 19000; T1 51999 240000; T2 51998 23000; ", "max=240us", "max=239us", ""},

		"timerlat-user.txt":             {"cpu1 60000 46000; cpu2 60000 21000; ", "wake.max=46us p99=8us", "wake.max=30us max=45us p99=7us", ""},
		"timerlat-stopped-continue.txt": {"cpu2 600000 19000; cpu3 599998 231000; ", "", "wake.max=100us", "wake.max=1s p99=1s"},
		"timerlat-missed.txt":           {"cpu0 309000 18000; cpu1 309001 18000; ", "", "wake.max=17us", "wake.max=50us duration=1s"},
		"timerlat-fused.txt":            {"cpu2 172800000 23000; cpu3 172800000 38000; ", "max=38us duration=48h", "max=37us", ""},
		"timerlat-top-quiet.txt":        {"cpu2 600000 27000; cpu3 599999 58000; ", "max=58us p99=58us duration=10m", "max=57us", "p99=57us"},
		"timerlat-top-screen.txt":       {"cpu0 3000 13000; cpu1 2999 74000; ", "max=74us mean=6us", "max=73us duration=4s", ""},
		"timerlat-top-user.txt":         {"cpu2 600000 31000; cpu3 599999 66000; ", "max=66us", "max=65us", ""},

		"hwlat-zero.txt":             {"hardware 300 ?; ", "hardware.max=15us", "", "hardware.max=14us"},
		"hwlat-mtbf.txt":             {"hardware 120 17000; ", "max=50us hardware.max=17us duration=2m", "max=16us", ""},
		"hwlat-watch.txt":            {"hardware 3 67000; ", "", "hardware.max=50us", "hardware.max=100us duration=1s"},
		"hwlat-interrupted-tmux.txt": {"hardware 1 ?; ", "", "", "duration=1h hardware.max=1s"},

		"oslat-trunc.txt":  {"cpu2 1900400938 11000; cpu3 1900377797 5000; ", "max=11us p99=1us", "max=10us", ""},
		"oslat-trunc.json": {"cpu2 1900400938 11000; ", "max=11us p99=1us", "max=10us", ""},
		"oslat-v260.txt":   {"cpu2 1900400938 11000; cpu3 1900377797 5000; ", "max=11us p99=1us", "max=10us p99.99999=1us", ""},
		"oslat-v210-of-2021.txt": {
			"cpu4 9100204410 8000; cpu5 9100204412 8000; cpu6 9100204413 21000; cpu7 9100204416 8000; ", "max=21us", "max=20us", "",
		},
		"oslat-narrow.txt": {"cpu2 1000000 731; ", "max=731ns p99=250ns", "max=730ns p99.95=499ns", ""},
	} {
		t.Run(name, func(t *testing.T) {
			text := samples()[name]
			parseAndRender(t, []byte(text))
			imported := testenv.Must(load(t, text))
			saved := testenv.Must(load(t, string(testenv.Must(json.Marshal(imported)))))
			for _, r := range []*jitter.Result{imported, saved} {
				got := countsAndMaxima(r)
				if got != want.figures {
					t.Errorf("got %s", got)
				}
				verdicts := map[jitter.Verdict]string{jitter.Pass: want.pass, jitter.Fail: want.fail, jitter.Incomplete: want.incomplete}
				for verdict, limits := range verdicts {
					for limit := range strings.FieldsSeq(limits) {
						if judged(r, limit) != verdict {
							t.Errorf("%s gives %v", limit, r.Verdict)
						}
					}
				}
			}
		})
	}
}

func countsAndMaxima(r *jitter.Result) (text string) {
	for _, t := range r.Threads {
		text += fmt.Sprintf("%s %d %d; ", t.Name, t.Cycles, min(t.Wake.Max, t.Latency.Max))
	}
	return strings.ReplaceAll(text, fmt.Sprint(int64(jitter.Unknown)), "?")
}

func TestStrippedHistogramHasPercentiles(t *testing.T) {
	threads := testenv.Must(load(t, samples()["stripped-histogram.tsv"])).Threads
	if threads[0].Wake.P99 != 2000 || threads[1].Wake.P99 != 4000 {
		t.Errorf("%+v", threads)
	}
}

func TestBoundIsNotGivenAsTheFigure(t *testing.T) {
	r := testenv.Must(load(t, samples()["summary-only.txt"]))
	judged(r, "wake.p50=200us")
	if !strings.Contains(r.Limits[0].String(), "of at most 118µs") {
		t.Error(r.Limits[0])
	}
}

func TestOwnIntervalLog(t *testing.T) {
	run := testenv.Must(load(t, format1()))
	var log bytes.Buffer
	testenv.Check(t, report.HLog(&log, run))
	threads := testenv.Must(load(t, log.String())).Threads
	got, want := threads[0].Latency, run.Threads[0].Latency
	if len(threads) != len(run.Threads) || got.Count != want.Count || got.Max < want.Max || got.Max > want.Max+want.Max/100 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPastedFilesReadTheSame(t *testing.T) {
	for name, text := range everyFormat() {
		want := testenv.Must(load(t, text))
		if got, err := load(t, strings.ReplaceAll(text, "\n", "\r")); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s with CR: %v", name, err)
		}
		for _, prefix := range []string{
			"", "    ", "\t", "> ", "[  12.345678] ", "[2027-01-01T10:00:00.123Z] ", "2027-01-01T10:00:00.1234567Z ",
			"10:00:00 ", "2027-01-01 10:00:00,123 ", "Jan  1 10:00:00 host run.sh[41]: ", "1798785830.104729 ",
		} {
			pasted := "Notes of 10:00:00\n\n" + prefix + strings.ReplaceAll(text, "\n", "\r\n"+prefix) + "\nThat is all.\n"
			if got, err := load(t, pasted); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s after %q: %v", name, prefix, err)
			}
		}
	}
}

func TestNoBreakSpacesReadAsSpaces(t *testing.T) {
	for _, name := range []string{"summary-only.txt", "timerlat-hist.txt", "oslat.txt", "hwlatdetect.txt"} {
		text := samples()[name]
		if got, err := load(t, strings.ReplaceAll(text, " ", "\u00a0")); err != nil || !reflect.DeepEqual(got, testenv.Must(load(t, text))) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestPartialRunsAreIncomplete(t *testing.T) {
	all := samples()
	for _, text := range []string{
		strings.Replace(all["verbose-stream.txt"], "       0:       2:      41\n", "", 1),
		all["verbose-stream.txt"] + "Thread 1 Interval: 1000\n",
		all["summary-only.txt"] + "# Break value: 118\n",
		all["timerlat-hist.txt"] + "rtla timerlat hit stop tracing\n",
		all["hwlatdetect.txt"] + "^Cinterrupted\n",
		strings.Replace(all["oslat.txt"], "1 seconds", "60 seconds", 1),
		strings.Replace(all["oslat.json"], "-D 1", "-D 1m", 1),
	} {
		r := testenv.Must(load(t, text))
		if r.Verdict != jitter.Incomplete {
			t.Errorf("%s gives %v", text, r.Verdict)
		}
	}
}

func TestOtherFilesAreRefusedWithTheCause(t *testing.T) {
	all := samples()
	cut := func(name string) string { return all[name][:len(all[name])-2] }
	for _, tt := range []struct{ text, want string }{
		{"# RTLA osnoise histogram\n", "rtla osnoise hist"},
		{"  0 00:00:01   |   IRQ Timer Latency (us)   |\n", "rtla timerlat top"},
		{string(testenv.Must(os.ReadFile("testdata/timerlat-noheader.txt"))), "--no-header"},
		{strings.Replace(all["timerlat-hist.txt"], "Index", "", 1), "--no-index"},
		{strings.Split(all["timerlat-hist.txt"], "count:")[0], "--no-summary"},
		{cut("timerlat-top-quiet.txt"), "cut short"},
		{all["timerlat-top-quiet.txt"] + all["timerlat-top-screen.txt"], "more than one"},
		{all["timerlat-top-quiet.txt"] + all["timerlat-hist.txt"], "more than one"},
		{all["hwlat-watch.txt"] + all["hwlat-zero.txt"], "more than one"},
		{strings.Replace(cyclictestJSON, "cyclictest", "/usr/bin/signaltest", 1), "signaltest"},
		{cut("summary-only.txt"), "cut short"},
		{cut("verbose-stream.txt"), "cut short"},
		{cut("hiccup.hlog"), "cut short"},
		{cut("timerlat-hist.txt"), "timerlat"},
		{strings.Replace(all["hiccup.hlog"], "7.012", "7012.351", 1), "not nanoseconds"},
		{all["verbose-stream.txt"] + all["verbose-stream.txt"], "more than one"},
		{all["summary-only.txt"] + all["screen-capture.txt"], "more than one"},
		{all["summary-only.txt"] + all["oslat.txt"], "more than one"},
		{all["summary-only.txt"] + all["verbose-stream.txt"], "more than one"},
		{strings.Replace(all["summary-only.txt"], "   118", "999118", 1) + denseHistogram, "more than one"},
		{all["summary-only.txt"] + format1(), "more than one"},
		{all["oslat.txt"] + denseHistogram, "more than one"},
	} {
		if _, err := load(t, tt.text); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%.60q gave %v, want %q", tt.text, err, tt.want)
		}
	}
}

func TestStreamTakesNoMemoryForEachSample(t *testing.T) {
	allocations := func(cycles int) float64 {
		var text []byte
		for i := range cycles {
			text = fmt.Appendf(text, "%8d:%8d:%8d\n", 0, i, 5+i%50)
		}
		return testing.AllocsPerRun(1, func() { testenv.Must(importer.Parse(text, 0)) })
	}
	few, many := allocations(1000), allocations(100_000)
	if many > 2*few {
		t.Errorf("%v allocations for 1,000 samples, and %v for 100,000", few, many)
	}
}
