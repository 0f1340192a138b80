package dropin

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/run"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
)

func oslatOptions(line string) *rttests.OslatOptions {
	return testenv.Must(rttests.ParseOslat(strings.Fields("oslat " + line)))
}

// oslatConfig returns what a line asks for on four CPUs, of which two are inherited.
func oslatConfig(line string) run.Plan {
	r := OslatRun{OslatOptions: oslatOptions(line)}
	return testenv.Must(r.config(rt.CPUSet{0, 1}, rt.CPUSet{0, 1, 2, 3}))
}

func TestOslatTakesTheLineOfKubeVirt(t *testing.T) {
	c := oslatConfig("--cpu-list 2-3 --rtprio 1 --duration 1m0s --workload memmove --workload-mem 4K")
	if c.Duration != time.Minute || c.Memmove != 4096 || c.Priority != 1 || c.Validate() != nil {
		t.Errorf("%+v: %v", c, c.Validate())
	}
}

func TestOslatCopiesOnlyForMemmove(t *testing.T) {
	for line, want := range map[string]int{
		"-w memmove": 16 << 10, "-w memmove -m 100": 100, "-m 2mb -wmemmove": 2 << 20, "-w memmove -m 1G": 1 << 30,
		"-m 4K": 0, "-w memmove -w no": 0,
	} {
		got := oslatConfig(line).Memmove
		if got != want {
			t.Errorf("%s: %d bytes", line, got)
		}
	}
}

func TestOslatBreaksAtTheFirstGapThatPrintsAsTheThreshold(t *testing.T) {
	for line, want := range map[string]time.Duration{"-T 20": 18_999, "-T 20 -W 2000": 18_999, "-T 20 -W 100": 19_999, "-T 1": 1} {
		got := oslatConfig(line).BreakOn
		if got != want {
			t.Errorf("%s: %v", line, got)
		}
	}
}

func TestOslatPollsIsolatedCPUsByDefault(t *testing.T) {
	got := oslatConfig("-D 1").CPUs
	if !slices.Equal(got, rt.CPUSet{0, 1, 2, 3}) {
		t.Errorf("it says all cores, and polls %v", got)
	}
}

func TestOslatKeepsTheMainThreadOffPolledCPUs(t *testing.T) {
	for line, want := range map[string]rt.CPUSet{
		"-c 2-3 -C 1": {1}, "-c 2-3 -C 2": {0}, "-c 0-1 -C 0": {2}, "-c 0,2": {1}, "-c all": nil,
	} {
		got := oslatConfig(line).OtherCPUs
		if !slices.Equal(got, want) {
			t.Errorf("%s: %v", line, got)
		}
	}
}

// knownGaps returns the result of a complete run with ten gaps, and with more that wait in its ring, which has room for one.
func knownGaps(waiting ...int64) *result.Result {
	figures := account.New(1, false)
	for length, count := range map[int64]int64{10: 5, 999: 2, 1000: 2, 40_000: 1} {
		figures.Stats.AddAlike(0, length, count)
	}
	for _, length := range waiting {
		figures.Ring.Push(&sample.Sample{Late: length, Wake: sample.None, Work: sample.None})
	}
	t := result.Thread{CPU: 3, Polling: new(result.Polling)}
	figures.Fill(&t, 1e9, true)
	return &result.Result{Ending: result.Complete, Duration: 1e9, Threads: []result.Thread{t}}
}

// showOslat returns all that is written about a result, and its failure.
func showOslat(line string, result *result.Result) (string, error) {
	var text strings.Builder
	r := OslatRun{OslatOptions: oslatOptions(line), Stderr: &text}
	r.setResult(result, nil)
	w := bufio.NewWriter(&text)
	r.printResults(w)
	_ = w.Flush()
	_ = r.WriteJSON(&text)
	return text.String(), r.failure
}

func expectParts(t *testing.T, line, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q:\n%s", line, part, text)
		}
	}
}

func TestOslatFigures(t *testing.T) {
	for line, parts := range map[string][]string{
		"-z": {
			"    001 (us):\t 7\n    002 (us):\t 2\n    ...\n    032 (us):\t 1 (including overflows)\n" +
				"     Minimum:\t 1 (us)\n     Average:\t 5.200 (us)\n     Maximum:\t 41 (us)\n     Max-Min:\t 40 (us)\n",
			"Test completed.", `"return_code": 0`, `"rt_test_version:": "2.40"`, `"max": 41,`, `"32": 1`,
		},
		"-B -b 5":     {"Global bias set to 1 (us)\n", "(Mhz)\n    002 (us):\t 9\n"},
		"-z -W 20000": {"    020 (us):\t 9\n    ...\n    060 (us):\t 1\n    ...\n    640 (us):\t 0 (incl", "Maximum:\t 41 (us)"},
		"-z -W 10":    {"(Mhz)\n    ...\n  0.020 (us):\t 5\n"},
		"-z -W 500": {
			"  0.500 (us):\t 5\n  1.000 (us):\t 2\n  1.500 (us):\t 2\n    ...\n 32.000 (us):\t 1 (including overflows)\n" +
				"     Minimum:\t 0.010 (us)\n     Average:\t 4.405 (us)\n     Maximum:\t 40.000 (us)\n",
			`"max": 40000,`, `"0.500": 5`,
		},
		"-B -W 1500 -b 5": {"  1.510 (us):\t 9\n", "  7.510 (us):\t 1 (incl"},
	} {
		text, failure := showOslat(line, knownGaps())
		testenv.Check(t, failure)
		expectParts(t, line, text, parts...)
	}
}

func TestOslatCountsDroppedGapsAtTheMaximum(t *testing.T) {
	text, _ := showOslat("", knownGaps(slices.Repeat([]int64{2000}, 1+90)...))
	expectParts(t, "dropped", text, "WARN: 90 gaps on CPU 3", "032 (us):\t 91 (including overflows)", "Average:\t 37.420")
}

func TestOslatRunThatIsCutShortSaysSoEverywhere(t *testing.T) {
	for _, c := range []struct {
		line           string
		ending, shown  result.Ending
		fails          bool
		warningOrError string
	}{
		{"-D 5", result.Interrupted, result.Interrupted, false, "WARN: the run was interrupted after 1s of 5s"},
		{"-q -D 60", result.Interrupted, result.Interrupted, false, "of 1m0s"},
		{"-q", result.Disturbed, result.Disturbed, true, "the run was disturbed"},
		{"", result.Complete, result.Disturbed, true, "the run was disturbed"},
		{"-T 20", result.Broke, result.Broke, true, "(20 us) triggered on cpu 3 with 41 us"},
	} {
		result := knownGaps()
		result.Ending = c.ending
		result.Threads[0].Unfinished = 1
		text, failure := showOslat(c.line, result)
		row := fmt.Sprintf("overflows)\n  Incomplete:\t %s\n     Minimum:", c.shown)
		expectParts(t, c.line, fmt.Sprint(text, failure), c.warningOrError, row, `"return_code": 1`, fmt.Sprintf(`"ending": %q`, c.shown))
		if (failure != nil) != c.fails || strings.Contains(text, "Test completed") {
			t.Errorf("%q, %s: %v\n%s", c.line, c.ending, failure, text)
		}
	}
}
