package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// This file watches programs that others wrote, both sound and with a planted fault.

const (
	// faultLength and programLimit are so long that the machine's own stalls change no verdict.
	faultLength  = 400 * time.Millisecond
	programLimit = "max=200ms"
)

// A realProgram is one that can be given a fault.
type realProgram struct {
	period string   // at which its cycles come
	faults []string // as in fault.h, or "hog": a task outside the program takes its CPU
	// command returns the command that runs it in the directory dir.
	command func(dir, fault string) []string
	// longest returns the program's own figure for its longest cycle. If it is nil, the program prints that.
	longest func(dir string) time.Duration
}

func loopsFile(name string) string {
	return testenv.Must(filepath.Abs(filepath.Join("../../internal/testing/loops", name)))
}

// compileC compiles a file of internal/testing/loops, and returns the program's path.
func compileC(t *testing.T, source string, flags ...string) string {
	path := filepath.Join(t.TempDir(), strings.TrimSuffix(source, ".c"))
	compile := exec.Command(testenv.Program(t, "gcc"), slices.Concat([]string{"-O2", "-pthread", "-o", path, loopsFile(source)}, flags)...)
	compile.Stderr = t.Output()
	testenv.Check(t, compile.Run())
	return path
}

// watch runs the program under a watch, on the CPU with the highest number.
func (r realProgram) watch(t *testing.T, fault string, flags ...string) (*process, *jitter.Result) {
	dir := t.TempDir()
	cpu := strconv.Itoa(runtime.NumCPU() - 1)
	p := prepareWatch(t, slices.Concat(flags, []string{"--", "taskset", "-c", cpu}, r.command(dir, fault))...)
	p.Dir = dir
	testenv.Check(t, p.Start())
	if fault == "hog" {
		eventually(t, "the client", func() bool {
			_, err := os.Stat(filepath.Join(dir, "cycling"))
			return err == nil
		})
		// timeout runs on any CPU, so it can end the loop, which exits with 124.
		_ = exec.Command("chrt", "-f", "99", "timeout", fmt.Sprint(faultLength.Seconds()),
			"chrt", "-f", "98", "taskset", "-c", cpu, "sh", "-c", "while :; do :; done").Run()
	}
	p.wait()
	return p, p.saved(t)
}

func (r realProgram) test(t *testing.T) {
	requireWatch(t)
	if runtime.NumCPU() < 2 {
		t.Skip("needs two CPUs, since a real-time task computes on one")
	}
	for _, flags := range [][]string{{"--limit", programLimit}, {"--limit", programLimit, "--period", r.period}} {
		p, sound := r.watch(t, "none", flags...)
		if sound.Verdict != jitter.Pass {
			t.Errorf("when sound, with %s:\n%s", flags, &p.stderr)
		}
	}
	for _, fault := range r.faults {
		p, faulty := r.watch(t, fault, "--limit", programLimit)
		if faulty.Verdict == jitter.Pass || faulty.Ending != jitter.Complete {
			t.Errorf("with the fault %s:\n%s", fault, &p.stderr)
		}
		own, seen := r.ownLongest(t, p), longestFinish(faulty)
		t.Logf("%s: %s; the longest cycle took %v by the program, and %v by the watch", fault, faulty.Verdict, own, seen)
		if fault != "hog" && (own-seen).Abs() > own/50 {
			t.Errorf("with the fault %s, the two differ by over 2%%:\n%s", fault, &p.stderr)
		}
		faulty.Judge(testenv.Must(jitter.ParseLimit("finish." + programLimit)))
		if faulty.Verdict != jitter.Fail {
			t.Errorf("with the fault %s, a limit on finish gives %s:\n%s", fault, faulty.Verdict, &p.stderr)
		}
	}
}

func (r realProgram) ownLongest(t *testing.T, p *process) time.Duration {
	if r.longest != nil {
		return r.longest(p.Dir)
	}
	var own struct{ Longest time.Duration }
	if err := json.Unmarshal(p.stdout.Bytes(), &own); err != nil {
		t.Fatalf("%v\n%s%s", err, &p.stdout, &p.stderr)
	}
	return own.Longest
}

// longestFinish leaves out the threads of an audio server. They share the client's CPU, so they can be late beyond the client's cycle.
func longestFinish(r *jitter.Result) (longest time.Duration) {
	for _, thread := range r.Threads {
		if !thread.Helper && thread.Work != nil && thread.Work.Max.Duration() > faultLength/2 {
			longest = max(longest, thread.Finish.Max.Duration())
		}
	}
	return longest
}

// withServer returns a command that runs a client of fault.h beside its server. Both are shell commands.
func withServer(server, client, fault string) []string {
	const script = `%s >&2 & %s %s %d; status=$?; kill $!; wait; exit $status`
	return []string{"sh", "-c", fmt.Sprintf(script, server, client, fault, faultLength.Milliseconds())}
}

func TestWatchJudgesJACK(t *testing.T) {
	testenv.Program(t, "jackd")
	testenv.File(t, "/usr/include/jack/jack.h")
	client := compileC(t, "jack_client.c", "-ljack")
	t.Setenv("JACK_DEFAULT_SERVER", "takt-test") // JACK keeps a slot for each name that a server has died with
	t.Setenv("JACK_NO_AUDIO_RESERVATION", "1")
	realProgram{
		period: "187.5Hz",
		faults: []string{"compute", "mutex", "hog"},
		command: func(_, fault string) []string {
			return withServer("jackd -R -d dummy -r 48000 -p 256", client, fault)
		},
	}.test(t)
}

func TestWatchJudgesPipeWire(t *testing.T) {
	testenv.Program(t, "pipewire")
	headers := testenv.File(t, "/usr/include/pipewire-0.3")
	client := compileC(t, "pipewire_client.c", "-I"+headers, "-I/usr/include/spa-0.2", "-lpipewire-0.3")
	t.Setenv("PIPEWIRE_RUNTIME_DIR", t.TempDir())
	t.Setenv("PIPEWIRE_CONFIG_DIR", loopsFile(""))
	const awaitServer = `until [ -S "$PIPEWIRE_RUNTIME_DIR/pipewire-0" ]; do sleep 0.05; done; `
	realProgram{
		period: "187.5Hz",
		faults: []string{"compute", "mutex", "hog"},
		command: func(_, fault string) []string {
			return withServer("pipewire -c pipewire-server.conf", awaitServer+"PIPEWIRE_CONFIG_NAME=pipewire-client.conf "+client, fault)
		},
	}.test(t)
}

func TestWatchJudgesAsyncio(t *testing.T) {
	python := testenv.Program(t, "python3")
	realProgram{
		period: "10ms",
		faults: []string{"compute"},
		command: func(_, fault string) []string {
			return []string{python, loopsFile("asyncio_loop.py"), fault, fmt.Sprint(faultLength.Milliseconds())}
		},
	}.test(t)
}

func TestWatchJudgesRTApp(t *testing.T) {
	testenv.Program(t, "rt-app")
	const period = 10 * time.Millisecond
	const plan = `{
		"global": {"calibration": 100, "default_policy": "SCHED_FIFO", "log_basename": "own"},
		"tasks": {"control": {"loop": 1, "priority": 80, "phases": {
			"before": {"loop": 40, "runtime": 200, "timer": {"ref": "cycle", "period": %[1]d}},
			"fault": {"loop": 1, "runtime": %[2]d, "timer": {"ref": "cycle", "period": %[1]d}},
			"after": {"loop": 40, "runtime": 200, "timer": {"ref": "cycle", "period": %[1]d}}
		}}}
	}`
	realProgram{
		period: period.String(),
		faults: []string{"compute"},
		command: func(dir, fault string) []string {
			work := map[string]time.Duration{"none": 200 * time.Microsecond, "compute": faultLength}[fault]
			text := fmt.Appendf(nil, plan, period.Microseconds(), work.Microseconds())
			testenv.Check(t, os.WriteFile(filepath.Join(dir, "plan.json"), text, 0o600))
			return []string{"rt-app", "plan.json"}
		},
		longest: func(dir string) (longest time.Duration) {
			log := testenv.Must(os.ReadFile(filepath.Join(dir, "own-control-0.log")))
			// The eighth column is the slack: how many µs before the next deadline the work ended.
			for _, row := range regexp.MustCompile(`(?m)^ *(?:\d+ +){7}(-?\d+) `).FindAllSubmatch(log, -1) {
				longest = max(longest, period-time.Duration(testenv.Must(strconv.Atoi(string(row[1]))))*time.Microsecond)
			}
			return longest
		},
	}.test(t)
}
