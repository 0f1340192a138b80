package importer_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/takt/takt/cmd/jitter/internal/importer"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// passingTexts returns the samples in text that pass a wide limit.
func passingTexts() map[string]string {
	all := samples()
	all["histogram"] = denseHistogram
	for name, text := range all {
		r := testenv.Must(importer.Parse([]byte(text), 0))
		if strings.HasSuffix(name, ".json") || judged(r, "max=1s") != jitter.Pass {
			delete(all, name)
		}
	}
	return all
}

// editedSample returns the named sample after replacements. pairs alternates old and new text, and each applies once.
func editedSample(name string, pairs ...string) string {
	text := samples()[name]
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			panic(fmt.Sprintf("%s has no %q", name, pairs[i]))
		}
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

// wantIncomplete checks that a wide limit cannot be shown, before and after the result is saved, and that a note says why.
func wantIncomplete(t *testing.T, text, note string) {
	t.Helper()
	r, err := load(t, text)
	if err != nil {
		t.Errorf("%s\ngives %v", text, err)
		return
	}
	saved := testenv.Must(load(t, string(testenv.Must(json.Marshal(r)))))
	for _, r := range []*jitter.Result{r, saved} {
		if judged(r, "max=1s") != jitter.Incomplete || !strings.Contains(strings.Join(r.Notes, " "), note) {
			t.Errorf("%s\ngives %v, and %q, which lack %q", text, r.Verdict, r.Notes, note)
		}
	}
}

func TestUnknownLineIsQuotedAndWithholdsAPass(t *testing.T) {
	for name, text := range passingTexts() {
		text = strings.TrimSpace(text) + "\n"
		last := strings.LastIndex(strings.TrimSpace(text), "\n") + 1
		t.Run(name, func(t *testing.T) {
			for _, line := range []string{"CPU 7 slept for 3 periods", "some samples were discarded"} {
				wantIncomplete(t, text[:last]+line+"\n"+text[last:], line)
			}
			for _, line := range []string{"worst spike 900 us", "Late: 12", "12 samples were lost", "WARN: a new warning"} {
				wantIncomplete(t, text+line+"\n", line)
			}
			wantIncomplete(t, "WARN: Could not set CPU affinity to CPU #3\n"+text, "Could not set CPU affinity")
			wantIncomplete(t, text+"\nKilled\n", "Killed")
		})
	}
}

func TestOrdinarySurroundingsLeaveAPass(t *testing.T) {
	inPanes := func(format string) func(string) string {
		return func(text string) (screen string) {
			for line := range strings.Lines(text) {
				screen += fmt.Sprintf(format, strings.TrimSuffix(line, "\n"))
			}
			return screen
		}
	}
	between := func(before, after string) func(string) string {
		return func(text string) string { return before + text + after }
	}
	for kind, change := range map[string]func(string) string{
		"bash":     between("root@rt-01:~# ./run.sh -p 80\n", "root@rt-01:~# uname -r\n6.12.0-rt\nroot@rt-01:~# make\nError 2: failed\n"),
		"fedora":   between("[me@rt1 ~]$ foo\nError: no such file\n[me@rt1 ~]$ sudo ./run.sh\n", "[me@rt1 ~]$ echo $?\n1\n"),
		"busybox":  between("/ # ./run.sh\n", "/ # cat /proc/loadavg\n1 2 3\n"),
		"title":    between("\x1b]0;me@rt1: ~\a\x1b[01;32mme@rt1\x1b[00m:~$ ./run.sh\n", "\x1b]0;me@rt1: ~\ame@rt1:~$ exit 1\n"),
		"time":     between("", "\nreal\t1m0.013s\nuser\t0m0.120s\nsys\t0m1.004s\n"),
		"ssh":      between("Last login: Fri Jan  1 2027 from 10.0.0.2\n", "Connection to 10.0.0.1 closed.\n"),
		"markdown": between("It failed at 50 us, with errors:\n```\n", "```\nWe lost 3% of the packets.\n"),
		"load":     between("stress-ng: info:  [71] dispatching hogs: 4 cpu\n", "stress-ng: info:  [71] failed: 0\n"),
		"BOM":      between("\ufeff", ""),
		"CRLF":     func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"tmux":     inPanes("%-150s│····\n"),
		"left":     inPanes("%-150s│ 4101 root 20 0 S 12.5%% stress-ng\n"),
		"right":    inPanes(" 4101 root 20 0 S 12.5%% stress-ng │%s\n"),
	} {
		for name, text := range passingTexts() {
			got, err := load(t, change(text))
			if err != nil || !reflect.DeepEqual(got, testenv.Must(load(t, text))) {
				t.Errorf("%s in %s: %v, %+v", name, kind, err, got)
			}
		}
	}
}

func TestEachToolsOtherLinesLeaveAPass(t *testing.T) {
	all := samples()
	for _, text := range []string{
		"defaulting realtime priority to 2\nWARN: stat /dev/cpu_dma_latency failed: No such file or directory\n" + denseHistogram,
		"cyclictest: WARN: open /dev/cpu_dma_latency: Permission denied\n# Missed Deadlines: 00003 00000\n" + denseHistogram,
		"WARN: debug fs not mounted\n" + denseHistogram + "# SMIs: 00000 00002\n\n# Thread Ids: 04101 04102\n",
		all["summary-only.txt"] + "\nT: 1 Spike:     118: TS:   1234567890\nspikes = 1\n",
		editedSample("summary-only.txt", "61\n", "61 SMI:       3\n", "118\n", "118 SMI:       0\n"),
		editedSample("summary-only.txt", "T: 0", "^C 0"),
		regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(all["screen-capture.txt"], "pod/rt-7: $1"),
		editedSample("verbose-stream.txt", "       2:      41", "       1:       0"),
		editedSample("hwlatdetect.txt", "ts:", "2 SMIs occurred on cpu 0\nSMIs during run: 2\nts:", "outer:12", "outer:12, cpu:3, count:1"),
		editedSample("oslat.txt", "Test c", "WARNING: Running SCHED_FIFO workload on CPU 0 may hang the thread\nTest c"),
		"^C" + all["timerlat-hist.txt"],
		all["oslat-narrow.txt"] + "$ oslat -q -D 1h\n",
		all["timerlat-top-screen.txt"][strings.Index(all["timerlat-top-screen.txt"], "  1 #999"):],
	} {
		r, err := load(t, text)
		if err != nil || judged(r, "max=1s") != jitter.Pass {
			t.Errorf("%s\ngives %v, %+v", text, err, r)
		}
	}
}

func TestRunsThatCannotShowALimit(t *testing.T) {
	all := samples()
	onlyIRQ := regexp.MustCompile(`(?m) +(Thr-002|\d+)$`).ReplaceAllString(all["timerlat-hist.txt"], "")
	for _, tt := range []struct{ text, note string }{
		{all["timerlat-missed.txt"], "1161998 (48.42%) events missed"},
		{all["timerlat-stopped-continue.txt"], "CPU 3 have no Thr"},
		{all["timerlat-top-quiet.txt"] + "\nunknown number of events missed, results might not be accurate\n", "unknown number"},
		{all["timerlat-top-quiet.txt"] + "timerlat hit stop tracing\n  Thread latency: 58.31 us (100%)\n", ""},
		{editedSample("timerlat-top-quiet.txt", "#599999", "#399999"), "cpu3 has 399,999 samples"},
		{editedSample("timerlat-top-quiet.txt", "        33 |", "       133 |"), "CPU 3 have no Thr"},
		{editedSample("timerlat-top-quiet.txt", "4         2         5        58", "-         -         -         -"), "CPU 3 have no Thr"},
		{onlyIRQ, "--no-thread"},
		{"$ rtla timerlat hist -d 1h\n^C" + all["timerlat-hist.txt"], ""},
		{"$ cyclictest -t2 -D 12h\n" + all["cyclictest-ctrlc.txt"], "^C"},
		{editedSample("cyclictest-ctrlc.txt", "51998", "21998"), "Thread 2 has too few cycles"},
		{editedSample("hwlatdetect.txt", "27us", "12us"), "27µs"},
		{editedSample("hwlat-zero.txt", "recorded: 0", "recorded: 4"), "counts samples"},
		{editedSample("oslat-v260.txt", "2,3", "2-4"), "CPU 4"},
		{editedSample("oslat-v260.txt", "    005 (us):\t 17 0\n", ""), "bucket is missing"},
		{editedSample("oslat-v260.txt", "59.998 59.998", "59.500 59.500"), "59.5 of its 60"},
		{editedSample("oslat-v260.txt", "     Minimum", "  Incomplete:\t disturbed\n     Minimum"), "disturbed"},
		{editedSample("oslat-narrow.txt", "        Core", "^C        Core"), ""},
		{editedSample("oslat.json", `"num_threads"`, `"ending": "interrupted", "num_threads"`), "interrupted"},
		{editedSample("oslat.json", `"freq"`, `"lost": 3, "freq"`), `"lost"`},
		{"$ oslat -q -W 250 -D 1h\n" + all["oslat-narrow.txt"], "of its 3600"},
		{editedSample("oslat.json", "-D 1", "--duration 1m0s"), "of its 60"},
		{"oslat V 2.60\noslat: Trace threshold (20 us) triggered on cpu 3 with 45 us!\n", "-T"},
		{denseHistogram + all["oslat.txt"][:150], "could not be read"},
	} {
		wantIncomplete(t, tt.text, tt.note)
	}
}

func TestLowerBoundFailsAndSaysSo(t *testing.T) {
	for _, tt := range []struct{ text, limit, want string }{
		{samples()["timerlat-stopped-continue.txt"], "wake.max=100us", "wake.max of at least 231µs on cpu3 is over"},
		{samples()["hwlat-watch.txt"], "hardware.max=50us", "hardware.max of at least 67µs on hardware is over"},
		{"oslat: Trace threshold (20 us) triggered on cpu 3 with 45 us!\n", "max=20us", "max of at least 45µs on cpu3 is over"},
	} {
		r := testenv.Must(load(t, tt.text))
		if judged(r, tt.limit) != jitter.Fail || !strings.HasPrefix(r.Limits[0].String(), tt.want) {
			t.Errorf("got %v: %v", r.Verdict, r.Limits[0])
		}
	}
}

func TestOslatOfEachVersion(t *testing.T) {
	for text, want := range map[string]jitter.Nanos{
		editedSample("oslat-trunc.txt", "2.70", "2.10"):                                                  11_000,
		editedSample("oslat-trunc.txt", "2.70", "2.60", "MHz", "Mhz"):                                    11_000,
		editedSample("oslat-trunc.json", "2.70", "2.10"):                                                 11_000,
		editedSample("oslat-trunc.json", "2.70", "2.10", `"min": 0`, `"min": 1`, `"1": 1900400100,`, ""): 11_000,
		editedSample("oslat-trunc.json", "2.70", "2.60", `"min": 0`, `"min": 1`, `"1": 1900400100,`, ""): 10_000,
		editedSample("oslat.json", "2.40", "2.10"):                                                       2_131_000,
		editedSample("oslat-trunc.json", "2.70", "2.11"):                                                 11_000,
	} {
		got := testenv.Must(load(t, text)).Threads[0].Latency.Max
		if got != want {
			t.Errorf("%s\ngives %v, not %v", text, got, want)
		}
	}
}

func TestTimerlatIndexThatTouchesItsCount(t *testing.T) {
	text := editedSample("timerlat-fused.txt", "microseconds (us)", "nanoseconds (ns)",
		"1     167399879", "100000167399879", "\n2     ", "\n200000", "\n3     ", "\n300000", "\n4     ", "\n400000", "\n7     ", "\n700000",
		"\n12    ", "\n1200000", "\n23    ", "\n2300000", "\n38    ", "\n3800000",
		"min:          1         3         1         3", "min: 100000 300000 100000 300000",
		"avg:          1         3         1         3", "avg: 150000 350000 150000 350000",
		"max:          7        23         7        38", "max: 700001 2300001 700001 3800001")
	got := countsAndMaxima(testenv.Must(load(t, text)))
	if got != "cpu2 172800000 2300001; cpu3 172800000 3800001; " {
		t.Error(got)
	}
}
