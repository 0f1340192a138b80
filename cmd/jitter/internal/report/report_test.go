package report

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/compare"
	"github.com/takt/takt/internal/testing/synthetic"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

func render(t *testing.T, to func(io.Writer, *jitter.Result) error, r *jitter.Result) string {
	t.Helper()
	var b strings.Builder
	if err := to(&b, r); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func save(t *testing.T, name, text string) string {
	name = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func limited(r *jitter.Result) *jitter.Result {
	r.Judge(testenv.Must(jitter.ParseLimit("max=100us")), testenv.Must(jitter.ParseLimit("p99=90us")))
	return r
}

const hostile = "<img src=x onerror=alert(1)></title>\"'\x1b[2J\u202e"

func withHostileText(r *jitter.Result) *jitter.Result {
	r.Tool = hostile
	r.Command = []string{hostile}
	r.Notes = []string{hostile}
	r.Labels = map[string]string{hostile: hostile}
	r.Threads[0].Name = hostile
	r.Obtained["load"] = hostile
	for key := range r.Machine {
		r.Machine[key] = hostile
	}
	for i := range r.Threads[0].Spikes {
		s := &r.Threads[0].Spikes[i]
		s.Cause = hostile
		s.Culprit = hostile
		s.Evidence = []string{hostile}
		s.Parts = []jitter.Part{{Kind: hostile, Name: hostile, Function: hostile, Length: s.Latency}}
	}
	r.Ranking = &jitter.Ranking{Culprits: []jitter.Culprit{
		{Cause: jitter.CauseKernel, Name: hostile, Function: hostile, Spikes: 1},
		{Cause: hostile, Spikes: 1},
	}}
	return limited(r)
}

func compared(name string, r *jitter.Result) *compare.Comparison {
	baseline := compare.Summarise("base", synthetic.Result(2, 1, time.Minute, 5000), nil)
	runs := []*compare.Run{baseline, compare.Summarise(name, r, nil)}
	return compare.Compare(runs, compare.Options{Tolerance: compare.DefaultTolerance})
}

func TestUsersTextStaysText(t *testing.T) {
	r := withHostileText(synthetic.Result(1, 1, time.Minute, 5000))
	c := compared(hostile, r)
	for name, to := range map[string]func(io.Writer, *jitter.Result) error{
		"text":         Text,
		"verbose text": Verbose,
		"html":         HTML,
		"hlog":         HLog,
		"compare text": func(w io.Writer, _ *jitter.Result) error { return c.Text(w) },
		"compare html": func(w io.Writer, _ *jitter.Result) error { return c.HTML(w) },
	} {
		out := render(t, to, r)
		hasControls := strings.ContainsAny(out, "\x1b\u202e")
		hasMarkup := !strings.HasSuffix(name, "text") && strings.Contains(out, "<img")
		if hasControls || hasMarkup || !strings.Contains(out, "onerror") {
			t.Errorf("%s lets it through, or loses it", name)
		}
	}
}

func TestTextFitsATerminal(t *testing.T) {
	out := render(t, Text, limited(synthetic.Result(1, 2, time.Minute, 5000)))
	if regexp.MustCompile(`(?m)^.{81,}$`).MatchString(out) || !strings.Contains(out, "Verdict: FAIL\n  FAIL  max") {
		t.Errorf("\n%s", out)
	}
}

func TestIdleRemarkGoesByTheCounters(t *testing.T) {
	for entries, want := range map[jitter.Count]string{0: "Disabling worked", 3: "did not work", jitter.Unknown: "cannot be read"} {
		states := []jitter.IdleState{{Entries: 9}, {Name: "C6", Barred: true, Entries: entries}}
		r := &jitter.Result{Setup: jitter.Setup{CStates: jitter.Disable}, Threads: []jitter.Thread{{Idle: states}}}
		got := idleRemark(r)
		if !strings.Contains(got, want) {
			t.Errorf("%v entries: %q", entries, got)
		}
	}
}

func TestCountsPerCycleHaveNoExponent(t *testing.T) {
	for n, want := range map[jitter.Count]string{
		0: "0", 1: "<0.001", 1234: "0.012", 996_000: "10", 9_960_000: "100", 123_400_000: "1,234",
	} {
		got := countPer(n, 100_000)
		if got != want {
			t.Errorf("%v in 100,000 cycles is %s, want %s", n, got, want)
		}
	}
}

func TestEachEndingHasItsWords(t *testing.T) {
	r := synthetic.Result(1, 1, time.Minute, 5000)
	for ending, want := range map[jitter.Ending]string{
		jitter.Running: "had not ended", jitter.Interrupted: "cut short",
		jitter.Disturbed: "was disturbed", jitter.Doubtful: "may not show", "melted": "does not know",
	} {
		r.Ending = ending
		r.Judge()
		out := render(t, Text, r)
		if !strings.Contains(out, "Verdict: INCOMPLETE") || !strings.Contains(out, want) {
			t.Errorf("%s:\n%s", ending, out)
		}
	}
}

func TestUnfinishedWorkIsAReason(t *testing.T) {
	r := synthetic.Result(1, 1, time.Minute, 5000)
	r.Threads[0].Unfinished = 3
	r.Judge()
	out := render(t, Text, r)
	if !strings.Contains(out, "the work for 3 deadlines on cpu0 did not finish") {
		t.Errorf("\n%s", out)
	}
}

func TestOnlyTheWorstOfVeryManyThreadsArePlotted(t *testing.T) {
	r := synthetic.Result(1, 2, time.Minute, 5000)
	r.Threads = append(slices.Repeat(r.Threads[:1], 2*maxPlottedThreads), r.Threads[1])
	threads := plottedThreads(r, "latency")
	first := threads[0].series
	if len(threads) != maxPlottedThreads || first.Name != "cpu1" || first.Shape.Total == 0 {
		t.Errorf("%d threads, the first of them %s", len(threads), first.Name)
	}
}
