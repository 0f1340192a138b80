package main

import (
	"strings"
	"testing"
)

func TestSavedResultIsRenderedJudgedAndCompared(t *testing.T) {
	first := prepare(t, "--duration", "100ms", "--limit", "max=1ns", "--json", "a.json", "--html", "a.html", "--hlog", "a.hlog")
	if first.run(t) != 3 {
		t.Fatal(&first.stderr)
	}
	first.write(t, "empty.json", "")
	for args, want := range map[string]int{
		"report a.json --json b.json --html b.html --hlog b.hlog": 0, "report a.json --limit max=1h": 0, "report a.json --limit max=2ns": 3, "report a.json --limit finish.max=1h": 1,
		"report a.json --html a.json": 1, "report empty.json": 1, "report": 1, "compare a.json": 1,
		"compare a.json a.json --max-regression 0% --html c.html": 0, "compare a.json a.json a.json --limit max=1h": 0, "compare a.json gone.json --limit max=1h": 1,
		"compare a.json gone.json --limit max=1ns": 3, "compare a.json empty.json": 1,
	} {
		p := prepare(t, strings.Fields(args)...)
		if p.Dir = first.Dir; p.run(t) != want || (strings.Contains(args, "b.json") && p.stdout.String() != first.stdout.String()) {
			t.Errorf("%s: exit %d, want %d\n%s%s", args, p.ProcessState.ExitCode(), want, &p.stdout, &p.stderr)
		}
	}
	for _, kind := range []string{"json", "html", "hlog"} {
		if a := first.file("a." + kind); a == "" || a != first.file("b."+kind) {
			t.Errorf("the %s of the saved result differs from the run's own", kind)
		}
	}
}
