package importer_test

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/takt/takt/cmd/jitter/internal/importer"
	"github.com/takt/takt/cmd/jitter/internal/report"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// A failingFile breaks a limit, or cannot show it.
type failingFile struct {
	text, limit string
	// onlyEvidence is in the only line that tells so. The format cannot show that this line is gone, or has another whole figure.
	onlyEvidence string
}

func failingFiles() map[string]failingFile {
	all := samples()
	var log bytes.Buffer
	run := testenv.Must(importer.Load("../../testdata/results/work.json", 0))
	if err := report.HLog(&log, run); err != nil {
		panic(err)
	}
	files := map[string]failingFile{
		"histogram":  {text: denseHistogram, limit: "max=100us"},
		"percentile": {text: denseHistogram, limit: "p99=3us"},
		"json":       {strings.NewReplacer(`"cycles": 0`, `"cycles": 1`, `1000000`, `0`).Replace(cyclictestJSON), "max=100us", `"max": 450`},
		"hlog":       {text: log.String(), limit: "max=15us"},
		"frames":     {text: all["cyclictest-ctrlc.txt"] + strings.ReplaceAll(all["cyclictest-ctrlc.txt"], " 240", " 990"), limit: "max=300us"},
	}
	for name, f := range map[string]failingFile{
		"cyclictest-ctrlc.txt":          {limit: "max=100us"},
		"cyclictest-ctrlc-last.txt":     {limit: "max=100us", onlyEvidence: "240"},
		"screen-capture.txt":            {limit: "max=20us", onlyEvidence: "33"},
		"verbose-stream.txt":            {limit: "max=20us"},
		"timerlat-hist.txt":             {limit: "p99.9=5us"},
		"timerlat-user.txt":             {limit: "max=30us"},
		"timerlat-fused.txt":            {limit: "max=30us"},
		"timerlat-stopped-continue.txt": {limit: "max=100us"},
		"timerlat-missed.txt":           {limit: "max=50us", onlyEvidence: "events missed"},
		"timerlat-top-quiet.txt":        {limit: "max=50us", onlyEvidence: "58"},
		"timerlat-top-screen.txt":       {limit: "max=50us"},
		"timerlat-top-user.txt":         {limit: "max=60us"},
		"hwlatdetect.txt":               {limit: "hardware.max=20us"},
		"hwlat-mtbf.txt":                {limit: "max=15us"},
		"hwlat-watch.txt":               {limit: "hardware.max=50us"},
		"hwlat-interrupted-tmux.txt":    {limit: "duration=1h", onlyEvidence: "interrupted"},
		"oslat.txt":                     {limit: "max=100us"},
		"oslat-trunc.txt":               {limit: "max=10us"},
		"oslat-trunc.json":              {limit: "max=10us"},
		"oslat-v260.txt":                {limit: "max=10us"},
		"oslat-v210-of-2021.txt":        {limit: "max=20us"},
		"oslat-narrow.txt":              {limit: "max=700ns"},
	} {
		f.text = all[name]
		files[name] = f
	}
	return files
}

// decorations returns the line with what a terminal, a log or a person may add to it.
func decorations(line string) (changed []string) {
	for _, before := range []string{"^C", "^Z", "\x1b[K", "\x00", "$ ", "root@rt1:~# ", "# ", "- ", "**", "node1 | ", "12: ", "│", "\""} {
		changed = append(changed, before+line+"\n")
	}
	for _, after := range []string{"^C", "\x1b[0m", "\\", " <-- here", " 7", "**", ",", "root@rt1:~# ", " │ top - 10:00:00"} {
		changed = append(changed, line+after+"\n")
	}
	return append(changed, line, line+"\n"+line+"\n") // joined to the next, and twice
}

// damages returns the line with a byte garbled, and broken in two, at random places.
func damages(line string, random *rand.Rand) (changed []string) {
	for range min(len(line), 6) {
		at := random.IntN(len(line))
		changed = append(changed, line[:at]+"?"+line[at+1:]+"\n", line[:at]+"\n"+line[at:]+"\n")
	}
	return changed
}

// losses returns the line dropped, cut short at random places, and without the last digit of each figure.
func losses(line string, random *rand.Rand) []string {
	changed := []string{""}
	for range min(len(line), 4) {
		changed = append(changed, line[:random.IntN(len(line))]+"\n")
	}
	for _, at := range regexp.MustCompile(`\d+`).FindAllStringIndex(line, 20) {
		changed = append(changed, line[:at[1]-1]+line[at[1]:]+"\n")
	}
	return changed
}

func TestNoChangeToOneLineMakesAFailingFilePass(t *testing.T) {
	for name, f := range failingFiles() {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(18, 3))
			if judged(testenv.Must(importer.Parse([]byte(f.text), 0)), f.limit) == jitter.Pass {
				t.Fatal("it passes as it is")
			}
			lines := slices.Collect(strings.Lines(f.text))
			for i, line := range lines {
				line = strings.TrimSuffix(line, "\n")
				changes := slices.Concat(decorations(line), damages(line, random))
				if f.onlyEvidence == "" || !strings.Contains(line, f.onlyEvidence) {
					changes = append(changes, losses(line, random)...)
				}
				for _, changed := range changes {
					text := strings.Join(lines[:i], "") + changed + strings.Join(lines[i+1:], "")
					r, err := importer.Parse([]byte(text), 0)
					if err == nil && judged(r, f.limit) == jitter.Pass {
						t.Errorf("it passes with %q in place of %q", changed, line)
					}
				}
			}
		})
	}
}
