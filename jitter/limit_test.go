package jitter

import (
	"slices"
	"strings"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
)

func TestVerdict(t *testing.T) {
	for _, tt := range []struct {
		limits string
		ending Ending
		want   Verdict
	}{
		{"", Complete, None},
		{"", Interrupted, Incomplete},
		{"max=1us p98=10ns wake.max=1us mean=27ns missed=3 missed=5% duration=60ms", Complete, Pass},
		{"max=1us", Interrupted, Incomplete},
		{"max=999ns", Interrupted, Fail},
		{"p99=999ns", Complete, Fail}, // rank 59.4 rounds up to the worst sample
		{"missed=2", Complete, Fail},
		{"missed=4.7%", Complete, Fail},
		{"max=1s duration=61ms", Complete, Fail},
		{"duration=1h", Running, Incomplete},
	} {
		r := resultOf(10)
		r.Threads = append(r.Threads, resultOf(append(slices.Repeat([]int64{10}, 59), 1000)...).Threads...)
		r.Ending = tt.ending
		r.Duration = 60e6
		r.Threads[1].Missed = 3
		var limits []Limit
		for text := range strings.FieldsSeq(tt.limits) {
			limits = append(limits, testenv.Must(ParseLimit(text)))
		}
		r.Judge(limits...)
		if r.Verdict != tt.want {
			t.Errorf("%+v: %v, %v", tt, r.Verdict, r.Limits)
		}
	}
	empty := resultOf()
	empty.Judge(testenv.Must(ParseLimit("missed=0")))
	if empty.Verdict != Incomplete {
		t.Errorf("without samples: %v", empty.Verdict)
	}
}

func TestMalformedLimits(t *testing.T) {
	for _, text := range []string{
		"", "max", "max=", "max=50", "maks=50us", "max=-1us", "p=1us", "p0=1us", "p101=1us", "p99.9.9=1us", "wake=1us",
		"wake.missed=0", "missed=1us", "missed=-1", "missed=1.000", "missed=101%", "duration=12", "max<50us", "sleep.max=1us",
		":max=1us", "servo:duration=1s", "servo:=1us", "servo max=1us", "servo:max", "overruns=1us", "work.overruns=0",
	} {
		if _, err := ParseLimit(text); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
