package main

import "testing"

func TestCyclictestPercentilesCountOverflows(t *testing.T) {
	thread, err := parseCyclictest([]byte(`{"cmdline:": "cyclictest", "thread": {"0":
		{"histogram": {"100": 4, "9": 5}, "cycles": 10, "min": 9, "max": 7000, "avg": 744.50}}}`))
	if err != nil {
		t.Fatal(err)
	}
	got := thread.overflows()
	if got != 1 {
		t.Errorf("got %d overflows, want 1", got)
	}
	for p, want := range map[int64]float64{50: 9, 51: 100, 90: 100, 91: 1000} {
		got := thread.percentile(p, 1000)
		if got != want {
			t.Errorf("p%d is %v, want %v", p, got, want)
		}
	}
}

func TestCyclictestResultsWithoutSamplesAreRefused(t *testing.T) {
	for _, text := range []string{
		``,
		`{"thread": {}}`,
		`{"thread": {"0": {"histogram": {}, "cycles": 5}}}`,
		`{"thread": {"0": {"cycles": 0, "avg": -nan}}}`,
	} {
		if _, err := parseCyclictest([]byte(text)); err == nil {
			t.Errorf("accepted %q", text)
		}
	}
}
