package main

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
)

// reportOn judges another program's output by one limit. It returns the exit code, and the report as one line.
func reportOn(t *testing.T, output, limit string) (code int, text string) {
	p := prepare(t, "report", "-", "--limit", limit)
	p.Stdin = strings.NewReader(output)
	code = p.run(t)
	return code, strings.Join(strings.Fields(p.stdout.String()+p.stderr.String()), " ")
}

// textAndJSONOutput returns the text and the JSON of an oslat that has run with --json out.
func textAndJSONOutput(p *process) []string { return []string{p.stdout.String(), p.file("out")} }

func TestWholeOslatRunIsJudged(t *testing.T) {
	t.Parallel()
	testenv.CPUs(t, 2)
	for _, flags := range []string{"", "-q -z -B", "-W 250", "-W 2000"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			p := asOslat(t, "-D 1 -c LAST -C FIRST --json out "+flags)
			if p.run(t) != 0 {
				t.Fatalf("%s: %s", flags, &p.stderr)
			}
			for _, output := range textAndJSONOutput(p) {
				for limit, want := range map[string]string{"max=1h": "PASS", "max=1ns": "FAIL"} {
					_, text := reportOn(t, output, limit)
					if !strings.Contains(text, want) {
						t.Errorf("%s\nunder %s gives\n%s", output, limit, text)
					}
				}
			}
		})
	}
}

func TestOslatRunThatWasCutShortCannotPassLater(t *testing.T) {
	t.Parallel()
	testenv.CPUs(t, 2)
	interrupted := asOslat(t, "-q -D 60 -c LAST -C FIRST --json out")
	testenv.Check(t, interrupted.Start())
	time.Sleep(2 * time.Second) // a poll has nothing to show that it has begun
	testenv.Check(t, interrupted.Process.Signal(syscall.SIGINT))
	interrupted.wait()
	stopped := asOslat(t, "-q -D 30 -T 2 -c LAST -C FIRST --json out")
	stopped.run(t)
	for reason, p := range map[string]*process{"interrupted": interrupted, "broke": stopped} {
		for _, output := range textAndJSONOutput(p) {
			code, text := reportOn(t, output, "max=1h")
			if code == exitOK || !strings.Contains(text, "INCOMPLETE") || !strings.Contains(text, `as incomplete: "`+reason) {
				t.Errorf("%s%s\ngives exit %d and\n%s", output, &p.stderr, code, text)
			}
		}
	}
}
