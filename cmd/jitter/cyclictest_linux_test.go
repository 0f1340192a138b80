package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/takt/takt/cmd/jitter/internal/importer"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

// dropIn prepares the command under cyclictest's name. In line, "_" is a space
// within a word, and FIRST and LAST are CPUs.
func dropIn(t *testing.T, line string) *process {
	cpus := testenv.Must(rt.InheritedCPUs())
	args := strings.Fields(strings.NewReplacer("FIRST", fmt.Sprint(cpus[0]), "LAST", fmt.Sprint(cpus[len(cpus)-1])).Replace(line))
	for i := range args {
		args[i] = strings.TrimSpace(strings.ReplaceAll(args[i], "_", " "))
	}
	p := prepare(t, args...)
	p.Args[0] = "/usr/local/bin/cyclictest"
	return p
}

func (p *process) file(name string) string {
	text, _ := os.ReadFile(filepath.Join(p.Dir, name))
	return string(text)
}

func TestCommandLinesOfPublicScripts(t *testing.T) {
	testenv.RealTime(t)
	testenv.Root(t)
	for _, line := range []string{
		"-l100 -m -Sp90 -i200 -h400 -q", "-D1 -m -Sp90 -i200 -h400 -q", "--mlockall --smp --priority=80 --interval=200 --distance=0 -l50",
		"-q -p 98 -i 1000 -t 1 -a FIRST -l 20 -m --json=out", "-q -p 98 -i 1000 -t 1 -a all -l 20 -m --json=out",
		"-i100 -qmu -h_3500 -p95 -t2 -aFIRST,LAST _ -l100",
		"-q -l 20 -p 9 -t 1 -a LAST -h 30 -i 1000 --mainaffinity FIRST -m", "-l 20 -p 1 -t 1 -a LAST -h 30 -i 1000 --quiet",
		"-q -t1 -p 80 -n -i 10000 -l 3",
		"-p 90 -m -c 0 -i 200 -h 100 -q -l 100", "-l100 -m -a FIRST,LAST -t -p90 -i200 -h400 -q",
		"-a LAST -p 80 -m -N -l 20 -q -H 30000 --histfile=out",
		"-m -a LAST -t 1 -p 95 -h 60 --mainaffinity=FIRST -l20", "-l100 --mlockall -S -p90 -i200 -h2000 --quiet",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			p := dropIn(t, line)
			code, out := p.run(t), p.stdout.String()+p.file("out")
			counted := strings.Contains(p.stderr.String(), "# Missed Deadlines: ")
			if code != 0 || !counted || strings.Contains(out, "Missed") || strings.Contains(out, "\x1b") {
				t.Errorf("%s: exit %d\n%.500s%s", line, code, out, &p.stderr)
			}
			if strings.Contains(out, "# Histogram\n") || strings.Contains(line, "json") {
				unit := jitter.Nanos(1000)
				if strings.Contains(line, "-N") {
					unit = 1
				}
				if r, err := importer.Parse([]byte(out), unit); err != nil || r.Threads[0].Cycles == 0 {
					t.Errorf("%s: %v", line, err)
				}
			}
		})
	}
}

// layout reduces output to the shapes of its lines: what a script can depend on.
func layout(text string) []string {
	text = regexp.MustCompile(`(?m)^(# Thread \d:|Thread \d Interval:|# Break \w+:).*`).ReplaceAllString(text, "$1")
	lines := strings.Split(regexp.MustCompile(`\d`).ReplaceAllString(text, "0"), "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "T:") || strings.HasPrefix(line, "   ") { // padded with spaces
			lines[i] = strings.ReplaceAll(line, "0", " ")
		}
	}
	return slices.Compact(lines)
}

func TestOutputHasCyclictestsLayout(t *testing.T) {
	peer := testenv.Program(t, "cyclictest")
	testenv.RealTime(t)
	testenv.Root(t)
	for _, line := range []string{
		"-q -l20 -t2 -p80 -i900", "-q -l20 -N -p80 --latency=5", "-q -l20 -t2 -p80 -H8", "-q -l20 -t2 -p80 -h8", "-v -l5 -p80",
		"-q -l20 -p80 -h8 --histfile=hist", "-q -l20 -p80 -b9000000",
	} {
		ours, theirs := dropIn(t, line+" --json=out"), dropIn(t, line+" --json=out")
		theirs.Path = peer
		if ours.run(t) != 0 || theirs.run(t) != 0 {
			t.Fatalf("%s: %s%s", line, &ours.stderr, &theirs.stderr)
		}
		var docs [2]struct {
			Version string `json:"rt_test_version:"`
			Thread  map[string]map[string]any
		}
		var keys [2]map[string]any
		for i, p := range []*process{ours, theirs} {
			text := p.file("out")
			if p == theirs { // cyclictest's average is no JSON if a thread was kept from its first cycle
				text = strings.ReplaceAll(text, "-nan", "0")
			}
			testenv.Check(t, json.Unmarshal([]byte(text), &docs[i]))
			testenv.Check(t, json.Unmarshal([]byte(text), &keys[i]))
		}
		if docs[1].Version > "2.60" {
			t.Skip("needs cyclictest 2.6 or earlier, and has", docs[1].Version)
		}
		got, want := layout(ours.stdout.String()+ours.file("hist")), layout(theirs.stdout.String()+theirs.file("hist"))
		if !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", line, got, want)
		}
		if len(keys[0]) != len(keys[1]) || len(docs[0].Thread) != len(docs[1].Thread) ||
			len(docs[0].Thread["0"]) != len(docs[1].Thread["0"])+1 {
			t.Errorf("%s:\n got %s\nwant %s", line, ours.file("out"), theirs.file("out"))
		}
		if r, err := importer.Parse([]byte(theirs.file("out")), 0); err != nil || r.Threads[0].Cycles == 0 {
			t.Errorf("%s: reading its JSON: %v", line, err)
		}
	}
}

func TestDropInSignals(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		p := dropIn(t, "-q -i200 -h5")
		p.startSampling(t)
		testenv.Check(t, p.Process.Signal(syscall.SIGUSR1))
		testenv.Check(t, p.Process.Signal(syscall.SIGUSR2))
		status := fmt.Sprint("/dev/shm/cyclictest", p.Process.Pid)
		if syscall.Access("/dev/shm", 2) == nil {
			eventually(t, status, func() bool { text, _ := os.ReadFile(status); return strings.Contains(string(text), "T: 0") })
		}
		testenv.Check(t, p.Process.Signal(signal))
		code := p.wait()
		if _, err := os.Stat(status); code != 0 || err == nil || !strings.Contains(p.stdout.String(), "# Max Latencies: ") {
			t.Errorf("%v: exit %d\n%s%s", signal, code, &p.stdout, &p.stderr)
		}
	}
}

func TestDropInEndings(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"-q -l7": `0 .*C:      7 `, "-q -N -b1": `0 .*C:      1 .*# Break thread: \d+\n# Break value: \d+`,
		"-v -o2 -l4":                          `0 .*Interval: 1000\n( +0: +\d: +\d+\n){2}$`,
		"-q -N -l3 --spike=1 --spike-nodes=2": `0 .*\n\n(T: 0 Spike: *\d+: TS: +\d+\n){2}spikes = 3`, "-x": "1 $",
		"-q -c1 -N -l2 --spike=1": `0 .*C:      2 .*TS: \d{16}\n`, // microseconds since 1970
		"-q -crealtime -D1":       `0 .*C: +[1-9]`, "--smi -l1": "1 $",
		"--json=no/dir": "1 $", "--help": "0 Usage",
	} {
		p := dropIn(t, line)
		got := fmt.Sprint(p.run(t), " ", &p.stdout)
		if !regexp.MustCompile("(?s)^" + want).MatchString(got) {
			t.Errorf("%s: %s%s", line, got, &p.stderr)
		}
	}
}

func TestDropInNeedsTheRightToLockMemory(t *testing.T) {
	p := prepare(t, "cyclictest", "-m", "-l1").unprivileged(t)
	if os.Geteuid() == 0 && p.run(t) != 255 && !strings.Contains(string(testenv.Must(os.ReadFile("/proc/self/limits"))),
		"memory         unlimited") {
		t.Errorf("without the right to lock memory: exit %d", p.ProcessState.ExitCode())
	}
}

func TestThreadsThatTogetherFillACPURest(t *testing.T) {
	testenv.RealTime(t)
	testenv.CPUs(t, 2)
	p := dropIn(t, "-q -p5 -t6 -aLAST -i2 -d0 -D1")
	if p.run(t) != 0 || !strings.Contains(p.stderr.String(), "# Forced Rests:") {
		t.Errorf("%s%s", &p.stdout, &p.stderr)
	}
}

func TestOnlyAWholeDropInRunPasses(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		line      string
		interrupt bool
		want      jitter.Verdict
	}{
		{"-l20", false, jitter.Pass},
		{"-D1", false, jitter.Pass},
		{"", true, jitter.Pass},
		{"-D1h", true, jitter.Incomplete},
		{"-l9999999", true, jitter.Incomplete},
		{"-D1h -b1 -i1", false, jitter.Incomplete},
	} {
		p := dropIn(t, "-q -i200 -h5000 --histfile=hist --json=json "+tt.line)
		if tt.interrupt {
			p.startSampling(t)
			testenv.Check(t, p.Process.Signal(syscall.SIGINT))
			p.wait()
		} else {
			p.run(t)
		}
		for _, name := range []string{"hist", "json"} {
			r, err := importer.Parse([]byte(p.file(name)), 1000)
			if err != nil {
				t.Fatalf("%q, %s: %v\n%s", tt.line, name, err, &p.stderr)
			}
			r.Judge(testenv.Must(jitter.ParseLimit("wake.max=1h")))
			if r.Verdict != tt.want {
				t.Errorf("%q: its %s gives %v, with the notes %q\n%s", tt.line, name, r.Verdict, r.Notes, &p.stderr)
			}
		}
	}
}
