package report

import (
	"encoding/xml"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/synthetic"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// culpritSentenceOf returns what a failure says after its judgement.
func culpritSentenceOf(t *testing.T, r *jitter.Result, limit string) string {
	r.Judge(testenv.Must(jitter.ParseLimit(limit)))
	var file struct {
		Suite junitSuite `xml:"testsuite"`
	}
	testenv.Check(t, xml.Unmarshal([]byte(render(t, JUnit, r)), &file))
	failure := file.Suite.Cases[0].Failure
	if failure == nil || failure.Message != failure.Text {
		t.Fatalf("%s: the failure is %+v", limit, failure)
	}
	return strings.TrimPrefix(failure.Text, r.Limits[0].String())
}

func TestAFailureNamesTheCulprit(t *testing.T) {
	const (
		ofSpike = ". That spike's cause is preempted: " + shownName + "."
		ofRun   = ". Of the whole run's spikes over 100µs, the most time (2ms) was lost to kernel: " + shownName + " (pid 7)."
	)
	ranking := &jitter.Ranking{Threshold: 100e3, Culprits: []jitter.Culprit{{Cause: jitter.CauseKernel, Name: awkwardName, PID: 7, Lost: 2e6}}}
	for _, c := range []struct {
		limit   string
		kept    bool
		ranking *jitter.Ranking
		want    string
	}{
		{"max=1us", true, ranking, ofSpike},
		{"wake.max=1us", true, ranking, ofSpike},
		{"max=1us", false, ranking, ofRun},
		{"p99=1us", true, ranking, ofRun},
		{"p99=1us", true, &jitter.Ranking{Threshold: 1e9, Wider: ranking}, ofRun},
		{"p99=1us", true, &jitter.Ranking{}, ""},
		{"p99=1us", true, nil, ""},
		{"duration=1h", true, ranking, ""},
	} {
		r := synthetic.Result(1, 2, time.Minute, 5000)
		r.Ranking = c.ranking
		worst := &r.Threads[1]
		worst.Spikes = []jitter.Spike{{Latency: worst.Latency.Max - 1, Cause: jitter.CauseInterrupts}}
		if c.kept {
			worst.Spikes = append(worst.Spikes, jitter.Spike{Latency: worst.Latency.Max, Cause: jitter.CausePreempted, Culprit: awkwardName})
		}
		got := culpritSentenceOf(t, r, c.limit)
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestJUnitTimeHasThreeDecimals(t *testing.T) {
	for duration, want := range map[jitter.Nanos]string{
		2_020_617_196: "2.021", 1: "0.000", 999_999_999: "1.000", 7 * 86_400e9: "604800.000", jitter.Unknown: "",
	} {
		var file struct {
			Suite junitSuite `xml:"testsuite"`
		}
		testenv.Check(t, xml.Unmarshal([]byte(render(t, JUnit, &jitter.Result{Duration: duration})), &file))
		if file.Suite.Time != want {
			t.Errorf("%d ns is written as %q, want %q", duration, file.Suite.Time, want)
		}
	}
}
