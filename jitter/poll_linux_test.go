package jitter

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

func TestPollAccountsForItsWholeWindow(t *testing.T) {
	r := testenv.Must(Measure(t.Context(), Config{Method: Poll, Duration: 200 * time.Millisecond, CPUs: lastCPU()}))
	got := r.Threads[0]
	covered := time.Duration(float64(got.Latency.Mean+1) * float64(got.Polls))
	if got.Policy != rt.Other || got.Polls != got.Latency.Count || got.Missed != 0 || covered < 195*time.Millisecond {
		t.Errorf("%v polls under %v cover %v; notes %q", got.Polls, got.Policy, covered, r.Notes)
	}
	expectVerdict(t, r, Pass, "max=1h", "duration=200ms")
	expectVerdict(t, r, Fail, "max=1ns")
	expectVerdict(t, r, Incomplete, "missed=0", "wake.max=1h")
	if r.Setup.Trace == TraceOff {
		expectVerdict(t, r, Incomplete, "hardware.max=1h")
	} else {
		expectVerdict(t, r, Pass, "hardware.max=1h")
	}
	testenv.Must(ReadResult(bytes.NewReader(testenv.Must(json.Marshal(r)))))
}

func TestPollThatIsRescheduledCannotPass(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	run := testenv.Must(Start(ctx, Config{Method: Poll, CPUs: lastCPU()}))
	tid := run.run.Status(0).TID
	batch := unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: testenv.Must(unix.SchedGetAttr(tid, 0)).Nice}
	testenv.Check(t, unix.SchedSetAttr(tid, &batch, 0))
	r := testenv.Must(run.Wait())
	if r.Ending != Disturbed {
		t.Errorf("ending %v, notes %q", r.Ending, r.Notes)
	}
}

func TestPollRefusesWhatItCannotDo(t *testing.T) {
	for words, c := range map[string]Config{
		"no period":     {Rate: ticker.Every(1e6)},
		"no spin":       {Spin: ticker.SpinAuto},
		"on missed":     {Limits: []Limit{testenv.Must(ParseLimit("missed=0"))}},
		"needs another": {Priority: 1, CPUs: testenv.Must(rt.InheritedCPUs())},
	} {
		c.Method = Poll
		c.Duration = time.Millisecond
		_, err := Measure(t.Context(), c)
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestAGapThatIsNotOnRecordPassesNoHardwareLimit(t *testing.T) {
	r := resultOf(5e3, 50e3)
	r.Threads[0].Polling = &Polling{Interruptions: 2, Lost: 55e3, HardwareGaps: 1, HardwareMax: 5e3, UnexplainedMax: 50e3}
	expectVerdict(t, r, Fail, "hardware.max=4us")
	expectVerdict(t, r, Incomplete, "hardware.max=10us")
	expectVerdict(t, r, Pass, "hardware.max=50us")
}
