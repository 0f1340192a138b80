package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
)

// withInputs prepares a command beside its inputs, and returns what each holds. The line goes through a shell.
func withInputs(t *testing.T, line string) (*process, map[string]string) {
	p := prepare(t).under(t, "sh", "-c", `exec "$0" `+line)
	result := string(testenv.Must(os.ReadFile("testdata/results/work.json")))
	inputs := map[string]string{
		"p.toml":     `duration = "10ms"`,
		"self.toml":  "duration = \"10ms\"\njson = \"self.toml\"",
		"load.sh":    "sleep 10",
		"r.json":     result,
		"dir/a.json": result,
	}
	in := func(name string) string { return filepath.Join(p.Dir, name) }
	testenv.Check(t, os.Mkdir(in("dir"), 0o700))
	for name, text := range inputs {
		p.write(t, name, text)
	}
	testenv.Check(t, errors.Join(
		os.Symlink("p.toml", in("soft.toml")), os.Link(in("p.toml"), in("hard.toml")),
		os.Symlink("r.json", in("soft.json")), os.Link(in("r.json"), in("hard.json")), os.Symlink("dir", in("to-dir")),
	))
	return p, inputs
}

func TestNoOutputOverwritesAnInput(t *testing.T) {
	lines := []string{
		"--profile p.toml --json soft.toml",
		"--profile soft.toml --json p.toml",
		"--profile p.toml --samples hard.toml",
		"--profile - --json p.toml <p.toml",
		"--profile self.toml",
		"--profile p.toml >>p.toml",
		"--duration 10ms --load './load.sh now' --json load.sh",
		"sweep --profile p.toml --json p.toml",
		"report soft.json --html hard.json",
		"report - --html r.json <r.json",
		"report - --html soft.json <hard.json",
		"report - --html /dev/stdin <r.json",
		"report /dev/stdin --html r.json <r.json",
		"report r.json --html r.json >>r.json",
		"report r.json --html - >>hard.json",
		"compare r.json dir --json to-dir/a.json",
		"compare dir --limit max=1h --html dir/a.json",
		"compare dir - --html r.json <r.json",
		"audit --json r.json <r.json",
		"clocks --json r.json <r.json",
		"cyclictest -l 1 --json=r.json <r.json",
		"cyclictest -l 1 -h 10 --histfile=r.json <r.json",
		"oslat -D 1 --json=r.json <r.json",
	}
	for _, flag := range []string{"json", "html", "hlog", "junit", "perfetto", "metrics", "samples"} {
		lines = append(lines, "--profile p.toml --"+flag+" p.toml")
	}
	for _, flag := range []string{"json", "html", "hlog", "junit", "perfetto"} {
		lines = append(lines, "report r.json --"+flag+" r.json")
	}
	for _, line := range lines {
		p, inputs := withInputs(t, line)
		code := p.run(t)
		if code != exitError || !strings.Contains(p.stderr.String(), "would overwrite") {
			t.Errorf("%s: exit code %d, and %q", line, code, &p.stderr)
		}
		for name, text := range inputs {
			if p.file(name) != text {
				t.Errorf("%s: %s has changed", line, name)
			}
		}
	}
}

func TestOutputsBesideTheInputsAreWritten(t *testing.T) {
	for line, output := range map[string]string{
		"report - --html new <r.json":                    "new",
		"report r.json --html p.toml </dev/null":         "p.toml",
		"compare dir --limit max=1h --html dir/all.html": "dir/all.html",
		"--profile quick --duration 10ms --json quick":   "quick",
	} {
		p, _ := withInputs(t, line)
		p.write(t, output, "old")
		p.run(t)
		if bytes.Contains(p.stderr.Bytes(), []byte("jitter:")) || len(p.file(output)) < 1000 {
			t.Errorf("%s: %s holds %q; %s", line, output, p.file(output), &p.stderr)
		}
	}
}
