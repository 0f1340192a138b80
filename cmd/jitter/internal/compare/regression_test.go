package compare

import (
	"bytes"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// gate compares two runs as --max-regression 10% does. It returns the text on one line.
func gate(t *testing.T, before, after *Run) (jitter.Verdict, string) {
	c := Compare([]*Run{before, after}, allowing(t, "10%"))
	var text bytes.Buffer
	testenv.Check(t, c.Text(&text))
	return c.Overall(), strings.Join(strings.Fields(text.String()), " ")
}

// throughout returns an interferer that is at work for the whole run.
func throughout(name string, hold, every time.Duration) interferer {
	return interferer{name: name, hold: hold, every: every, to: simulatedLength}
}

func TestGateOnSingleRuns(t *testing.T) {
	const second = time.Second
	host := throughout("", 2*ms, 730*ms)
	backup := throughout("backup", ms, 200*ms)
	for name, tt := range map[string]struct {
		before, after []interferer
		want          jitter.Verdict
		says          string
	}{
		"equal":                    {nil, nil, jitter.Pass, "within the tolerance"},
		"equal, on a noisy host":   {[]interferer{host}, []interferer{throughout("", 2*ms, 710*ms)}, jitter.Pass, "within the tolerance"},
		"one stall of the host":    {nil, []interferer{stall(3*second, 10*ms)}, jitter.Pass, "only for a moment"},
		"one long stall":           {nil, []interferer{stall(3*second, 400*ms)}, jitter.Incomplete, "compare directories"},
		"a worse host":             {[]interferer{host}, []interferer{throughout("", 3*ms, 610*ms)}, jitter.Incomplete, "needs more runs"},
		"a hog at the end":         {nil, []interferer{{"hog", 98 * ms, 100 * ms, 5 * second, 8 * second}}, jitter.Fail, "p99"},
		"nameless, at the end":     {nil, []interferer{{"", 98 * ms, 100 * ms, 5 * second, 8 * second}}, jitter.Incomplete, "p99"},
		"one stall to the end":     {nil, []interferer{stall(5*second, 3*second)}, jitter.Incomplete, "p99"},
		"nameless, throughout":     {nil, []interferer{throughout("", ms, 200*ms)}, jitter.Fail, "max"},
		"a new task":               {nil, []interferer{backup}, jitter.Fail, "backup keeps delaying"},
		"a new task, under stalls": {[]interferer{host}, []interferer{host, backup}, jitter.Fail, "backup keeps delaying"},
		"the same task":            {[]interferer{host, backup}, []interferer{host, backup}, jitter.Pass, "within the tolerance"},
		"a task that is gone":      {[]interferer{host, backup}, []interferer{host}, jitter.Pass, "backup gone 40 → 0"},
		"a task that is worse": {
			[]interferer{host, throughout("backup", ms, 600*ms)}, []interferer{host, backup}, jitter.Incomplete, "backup worse 14 → 40",
		},
		"a task that is as good as new": {
			[]interferer{host, throughout("backup", ms, time.Hour)}, []interferer{host, backup}, jitter.Fail, "backup keeps delaying",
		},
		"one burst of a task": {
			[]interferer{host}, []interferer{host, {"cron", 300 * us, 2 * ms, second, second + 40*ms}}, jitter.Pass, "cron new 0 → 20",
		},
		"another of the kernel's workers": {
			[]interferer{throughout("kworker/1:0", ms, 200*ms)}, []interferer{throughout("kworker/1:2", ms, 200*ms)},
			jitter.Pass, "within the tolerance",
		},
	} {
		got, text := gate(t, simulated(1, tt.before...), simulated(2, tt.after...))
		if got != tt.want || !strings.Contains(text, tt.says) {
			t.Errorf("%s: want %s and %q, got %s", name, tt.want, tt.says, text)
		}
	}
}

func TestNoCulpritIsNewToARunThatCouldNotSeeIt(t *testing.T) {
	host := throughout("", 2*ms, 730*ms)
	after := simulated(2, host, throughout("backup", ms, 200*ms))
	for name, blind := range map[string]func(*jitter.Result){
		"untraced":         func(r *jitter.Result) { r.Setup.Trace = jitter.TraceOff },
		"higher threshold": func(r *jitter.Result) { r.Ranking.Threshold = jitter.Nanos(1500 * us) },
	} {
		before := simulate(1, host, throughout("backup", ms, 200*ms))
		before.Ranking.Culprits = before.Ranking.Culprits[:1]
		blind(before)
		got, text := gate(t, Summarise("before", before, nil), after)
		if got != jitter.Pass || strings.Contains(text, "backup") {
			t.Errorf("%s: %s", name, text)
		}
	}
}

func TestGenerousLimitHidesNoCulprit(t *testing.T) {
	limited := func(r *jitter.Result) *Run {
		r.Ranking = &jitter.Ranking{Threshold: jitter.Nanos(50 * ms), Wider: r.Ranking}
		return Summarise("run", r, nil)
	}
	host := throughout("", 2*ms, 730*ms)
	got, text := gate(t, limited(simulate(1, host)), limited(simulate(2, host, throughout("backup", 300*us, 200*ms))))
	if got != jitter.Incomplete || !strings.Contains(text, "backup keeps delaying") {
		t.Errorf("%s: %s", got, text)
	}
}

func TestCulpritOfAGroupIsInMostOfItsRuns(t *testing.T) {
	host := throughout("", 2*ms, 730*ms)
	clean := simulated(1, host)
	delayed := simulated(2, host, throughout("backup", 300*us, 200*ms))
	repeat := func(runs ...*Run) *Run {
		for i, r := range runs {
			member := *r
			member.Start = time.Unix(int64(i+1), 0)
			member.Files = []string{"run"}
			runs[i] = &member
		}
		return group("group", runs)
	}
	before := repeat(clean, clean, clean, clean, clean)
	for after, want := range map[*Run]jitter.Verdict{
		repeat(clean, clean, clean, clean, delayed):         jitter.Pass,
		repeat(clean, clean, delayed, delayed, delayed):     jitter.Incomplete,
		repeat(delayed, delayed, delayed, delayed, delayed): jitter.Fail,
	} {
		got, text := gate(t, before, after)
		if got != want {
			t.Errorf("want %s: %s", want, text)
		}
	}
	got, text := gate(t, repeat(clean, clean, clean, delayed, delayed), repeat(clean, clean, delayed, delayed, delayed))
	if got != jitter.Pass {
		t.Errorf("a task that comes and goes: %s", text)
	}
}

func TestAStallInTheBaselineHidesNoLastingRise(t *testing.T) {
	before := simulated(1, stall(3*time.Second, 300*ms))
	got, text := gate(t, before, simulated(2, throughout("", 400*us, 10*ms)))
	if got != jitter.Fail || !regexp.MustCompile(`p99 \(in a typical part of the run, [\d.]+µs to [34][\d.]+µs\)`).MatchString(text) {
		t.Errorf("%s: %s", got, text)
	}
}
