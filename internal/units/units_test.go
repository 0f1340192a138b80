package units

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/takt/takt/internal/testing/testenv"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "50us": 50e3, "50µs": 50e3, "50μs": 50e3, " 50 us ": 50e3, "1.5h": 90 * time.Minute, ".5s": 5e8,
		"2d": 48 * time.Hour, "1d12h": 36 * time.Hour, "1h 30min": 90 * time.Minute, "010s": 10e9,
	} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for text, cause := range map[string]string{
		"50": "50us", "-1s": "negative", "": "not a duration", "1h30": "unit", "5parsec": "parsec", "1..2s": "not a duration",
		"0.5ns": "whole", "999999d": "292 years", "1e9s": "unit", "1,5s": "unit", strings.Repeat("9", 1e6) + "s": "not a duration",
	} {
		if _, err := ParseDuration(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.20q gave %v, want %q", text, err, cause)
		}
	}
}

func TestFormattingRoundTripsAndNeverRoundsDown(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		d := time.Duration(rapid.Int64Range(0, 1<<61).Draw(t, "d"))
		got, err := ParseDuration(Exact(d))
		if err != nil || got != d {
			t.Fatalf("%d is written %s, which reads %d, %v", d, Exact(d), got, err)
		}
		got, err = ParseDuration(Short(d))
		if err != nil || got < d || got > d+d/100 {
			t.Fatalf("%d is shortened to %s, %v", d, Short(d), err)
		}
	})
}
