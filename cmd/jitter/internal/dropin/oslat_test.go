package dropin

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/takt/takt/internal/testenv"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

func parseOslat(line string) (*OslatOptions, error) {
	return ParseOslat(strings.Fields("oslat " + line))
}

func TestOslatRefusesByName(t *testing.T) {
	for line, want := range map[string]string{
		"-w memmove": "memmove", "-m 4K": "-m is not", "--single-preheat": "--single-preheat is not", "-W 100": "-W is not",
		"--frob": "--frob", "-b 1025": "-b", "-f 0": "-f", "-D 0": "--duration", "-D 100ms": "-D", "-T 0": "-T", "stray": "stray",
	} {
		if _, err := parseOslat(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestOslatKeepsTheMainThreadOffPolledCPUs(t *testing.T) {
	for line, want := range map[string]rt.CPUSet{
		"-c 2-3 -C 1": {1}, "-c 2-3 -C 2": {0}, "-c 0-1 -C 0": {2}, "-c 0,2": {1}, "-c all": nil,
	} {
		c, err := testenv.Must(parseOslat(line)).config(rt.CPUSet{0, 1}, rt.CPUSet{0, 1, 2, 3})
		if err != nil || !slices.Equal(c.OtherCPUs, want) {
			t.Errorf("%s: %v, %v", line, c.OtherCPUs, err)
		}
	}
}

// showOslat returns all that is written about a run with known gaps, and its failure.
func showOslat(line string, ending jitter.Ending) (string, error) {
	gaps := jitter.Distribution{Min: 10, Max: 40_000, Histogram: jitter.Histogram{
		{Low: 10, Count: 5}, {Low: 999, Count: 2}, {Low: 1000, Count: 2}, {Low: 40_000, Count: 1},
	}}
	var text strings.Builder
	r := OslatRun{OslatOptions: testenv.Must(parseOslat(line)), Stderr: &text}
	r.take(&jitter.Result{Ending: ending, Duration: 1e9, Threads: []jitter.Thread{{CPU: 3, Latency: gaps}}}, nil)
	w := bufio.NewWriter(&text)
	r.printEnd(w)
	_ = w.Flush()
	_ = r.WriteJSON(&text)
	return text.String(), r.failure
}

func TestOslatFiguresAndEndings(t *testing.T) {
	for _, c := range []struct {
		line   string
		ending jitter.Ending
		fails  bool
		want   string
	}{
		{"-z", jitter.Complete, false, "    001 (us):\t 7\n    002 (us):\t 2\n    ...\n    032 (us):\t 1 (including overflows)\n" +
			"     Minimum:\t 1 (us)\n     Average:\t 5.200 (us)\n     Maximum:\t 41 (us)\n     Max-Min:\t 40 (us)\n"},
		{"-B -b 5", jitter.Complete, false, "(Mhz)\n    002 (us):\t 9\n"},
		{"-D 5", jitter.Interrupted, false, "WARN: the run was interrupted after 1s of 5s"},
		{"", jitter.Disturbed, true, `"ending": "disturbed"`},
		{"-T 20", jitter.Broke, true, "(20 us) triggered on cpu 3 with 41 us"},
	} {
		text, failure := showOslat(c.line, c.ending)
		looksGood := strings.Contains(text, `"return_code": 0`) || strings.Contains(text, "Test completed")
		if (failure != nil) != c.fails || looksGood == c.fails || !strings.Contains(fmt.Sprint(text, failure), c.want) {
			t.Errorf("%q, %s: %v\n%s", c.line, c.ending, failure, text)
		}
	}
}
