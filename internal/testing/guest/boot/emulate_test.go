package main

import (
	"strings"
	"testing"
)

func TestOnlyAPassOfEveryTestIsAPass(t *testing.T) {
	tests := []test{{pkg: module + "/rt", name: "TestGuestA"}, {pkg: module + "/rt", name: "TestGuestB"}}
	const (
		passA = "--- PASS: TestGuestA (0.01s)\r\nPASS\r\nguest: exit 0\r\n"
		passB = "--- PASS: TestGuestB (0.01s)\r\nPASS\r\nguest: exit 0\r\n"
	)
	for name, c := range map[string]struct{ output, want string }{
		"both pass":          {passA + passB, ""},
		"a failure":          {"--- FAIL: TestGuestA (0.01s)\nguest: exit 1\n" + passB, "rt.TestGuestA failed"},
		"a crash afterwards": {passA + "--- PASS: TestGuestB (0.01s)\nhalf a lineguest: exit 2\n", "rt.TestGuestB failed"},
		"a skipped subtest":  {"    --- SKIP: TestGuestA/x (0.00s)\n" + passA + passB, "rt.TestGuestA skipped"},
		"nothing to run":     {passA + "PASS\nguest: exit 0\n", "rt.TestGuestB did not run"},
		"a kernel panic":     {passA, "rt.TestGuestB did not finish"},
		"no boot":            {"", "rt.TestGuestA did not finish"},
	} {
		got := ""
		if err := checkOutput(strings.NewReader(c.output), tests, func() {}); err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
