package rttests

import (
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
)

func parseOslat(line string) (*OslatOptions, error) {
	return ParseOslat(strings.Fields("oslat " + line))
}

func TestOslatRefusesByName(t *testing.T) {
	for line, want := range map[string]string{
		"-w memset": "no or memmove", "-m 0": "1B to 1G", "-m 1025M": "1B to 1G", "-m 4X": "-m", "-m K": "-m", "-m -4K": "-m",
		"-m 1.5M": "-m", "-m 99999999999999999999G": "-m", "-W 0": "-W", "-W 1us": "-W", "-g rt": "in the group",
		"-D 0": "--duration", "-D 0h5m": "first number", "-D 100ms": "-D", "-D 1.5h": "-D", "-D 1m5x": "1m5x",
		"--frob": "--frob", "-b 1025": "-b", "-f 0": "-f", "-T 0": "-T", "stray": "stray",
	} {
		if _, err := parseOslat(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestOslatReadsADurationsFirstUnit(t *testing.T) {
	for _, c := range []struct {
		line  string
		want  time.Duration
		warns bool
	}{
		{"-D 90", 90 * time.Second, false},
		{"-t 2H", 2 * time.Hour, false},
		{"--duration 12h0m0s", 12 * time.Hour, false},
		{"--duration 1h30m0s", time.Hour, true},
		{"--runtime 1m0.5s", time.Minute, true},
		{"-D 1m30s -D 5", 5 * time.Second, false},
	} {
		o := testenv.Must(parseOslat(c.line))
		if o.Duration != c.want || (o.TruncatedDuration != "") != c.warns {
			t.Errorf("%s: %v, and a warning of %q", c.line, o.Duration, o.TruncatedDuration)
		}
	}
}
