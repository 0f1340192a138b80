package jitter_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// wakeAlone returns a result of the given method that has no latency, and whose longest wake took 70 µs.
func wakeAlone(method string) *jitter.Result {
	return testenv.Must(jitter.ReadResult(bytes.NewBufferString(`{"format": 1, "verdict": "none", "ending": "complete",
		"obtained": {"method": "` + method + `"},
		"threads": [{"name": "T0", "cycles": 900, "dropped": 0, "wake": {"count": 900, "overflows": 900, "max_ns": 70000}}]}`)))
}

func TestPlainLimitJudgesAnotherToolsOwnFigure(t *testing.T) {
	for _, tt := range []struct {
		method, limit string
		atLeast       bool
		verdict       jitter.Verdict
		text          string
	}{
		{"cyclictest", "max=50us", false, jitter.Fail, "max 70µs on T0 is over the 50us limit, by cyclictest's own figure"},
		{"timerlat", "max=100us", false, jitter.Pass, "max 70µs on T0 is within the 100us limit, by timerlat's own figure"},
		{"timerlat", "wake.max=100us", false, jitter.Pass, "wake.max 70µs on T0 is within the 100us limit"},
		{"absolute", "max=100us", false, jitter.Incomplete, "max was not measured on T0, so cannot show the 100us limit"},
		{"timerlat", "wake.max=50us", true, jitter.Fail, "wake.max of at least 70µs on T0 is over the 50us limit"},
		{"timerlat", "wake.max=100us", true, jitter.Incomplete, "wake.max of at least 70µs on T0 cannot show the 100us limit"},
		{"timerlat", "p99=100us", true, jitter.Incomplete, "p99 was not measured on T0, so cannot show the 100us limit"},
	} {
		r := wakeAlone(tt.method)
		r.Threads[0].Wake.AtLeast = tt.atLeast
		r.Judge(testenv.Must(jitter.ParseLimit(tt.limit)))
		if r.Verdict != tt.verdict || r.Limits[0].String() != tt.text {
			t.Errorf("%+v gives %v: %v", tt, r.Verdict, r.Limits[0])
		}
	}
}

func TestImportSavedBeforePlainLimitsJudgedItStillOpens(t *testing.T) {
	r := wakeAlone("cyclictest")
	r.Sampling = jitter.Sampling{}
	r.Verdict = jitter.Incomplete
	r.Limits = []jitter.Judgement{{Limit: testenv.Must(jitter.ParseLimit("max=50us")), Verdict: jitter.Incomplete, Value: jitter.Unknown}}
	again := testenv.Must(jitter.ReadResult(bytes.NewReader(testenv.Must(json.Marshal(r)))))
	if again.Verdict != jitter.Fail {
		t.Errorf("the verdict is %v", again.Verdict)
	}
}
