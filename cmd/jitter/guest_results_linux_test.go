package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/takt/takt/internal/testing/guest"
	"github.com/takt/takt/jitter"
)

// The emulator misses many deadlines at this period. Every one must be accounted for all the same.
func TestGuestMeasuresReportsAndCompares(t *testing.T) {
	guest.Only(t)
	const flags = "--period 50us --duration 1s --limit "
	passing := measureInGuest(t, rootCgroup, flags+"max=1h --limit p99=1h")
	result := passing.expect(jitter.Pass)
	if result.Obtained["cpus"] != "2-3" {
		t.Errorf("measured CPU %v", result.Obtained["cpus"])
	}
	for _, thread := range result.Threads {
		if thread.Deadlines() != 20_000 {
			t.Errorf("%s accounts for %v deadlines", thread.Name, thread.Deadlines())
		}
	}
	failing := measureInGuest(t, rootCgroup, flags+"max=1ns")
	failing.expect(jitter.Fail)

	if guest.Run(t, "jitter", "report", passing.json) != passing.Stdout() {
		t.Error("the saved result renders otherwise than the run did")
	}
	files := strings.NewReplacer("PASSING", passing.json, "FAILING", failing.json)
	for _, c := range []struct {
		line string
		code int
		text string
	}{
		{"report PASSING --limit max=1ns", exitFail, "CPUs 2-3 (isolated)"},
		{"report FAILING --limit max=1h", exitOK, "Verdict: PASS"},
		{"report PASSING --limit work.max=1h", exitError, "Verdict: INCOMPLETE"},
		{"compare PASSING FAILING", exitOK, "p99"},
		{"compare PASSING FAILING --limit max=1h", exitOK, "PASS"},
		{"compare PASSING FAILING --limit max=1ns", exitFail, "FAIL"},
		{"compare PASSING PASSING --max-regression 10% 2>&1", exitError, "compared with itself"},
	} {
		expectOutput(t, rootCgroup, "jitter "+files.Replace(c.line)+"; echo exit $?", c.text, fmt.Sprint("exit ", c.code))
	}
}
