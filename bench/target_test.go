package main

import "testing"

func TestTargets(t *testing.T) {
	r := results{"us": {"p50": 10, "missed": 0}, "peer": {"p50": 20, "missed": 0.5}}
	tooStrict := atMost("too strict", figure("us", "p50"), 9, count)
	for _, c := range []struct {
		target target
		met    bool
	}{
		{atMost("on the ceiling", ratio("p50", "us", "peer"), 0.5, times), true},
		{atLeast("on the floor", excess("p50", "peer", "us"), 10, count), true},
		{atLeast("under the floor", ratio("p50", "peer", "us"), 3, times), false},
		{atLeast("none against some", ratio("missed", "peer", "us"), 20, times), true},
		{atMost("absent figure", figure("us", "p99"), 1, count), false},
		{tooStrict, false},
		{tooStrict.or(tooStrict), false},
		{tooStrict.or(atMost("", figure("us", "missed"), 0, count)), true},
	} {
		got := c.target.met(r)
		if got != c.met {
			t.Errorf("%s: met is %v, want %v", c.target.name, got, c.met)
		}
	}
}
