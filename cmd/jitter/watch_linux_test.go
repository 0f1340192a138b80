package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// requireWatch skips the test unless the kernel's trace can be had.
func requireWatch(t *testing.T) {
	testenv.Root(t)
	p := prepare(t, "--duration", "1ms", "--trace", "on")
	if p.run(t) != 0 {
		t.Skipf("needs the kernel's trace: %s", &p.stderr)
	}
}

// buildLoop compiles the C loop that measures itself.
func buildLoop(t *testing.T) string { return compileC(t, "loop.c") }

func prepareWatch(t *testing.T, args ...string) *process {
	p := prepare(t, append([]string{"watch", "--json", "run.json"}, args...)...)
	p.WaitDelay = time.Second // a command that goes on keeps the pipes open
	return p
}

// saved reads the result as jitter report does, so it must also be consistent.
func (p *process) saved(t *testing.T) *jitter.Result {
	text, err := os.ReadFile(filepath.Join(p.Dir, "run.json"))
	if err != nil {
		t.Fatalf("%v\n%s", err, &p.stderr)
	}
	return testenv.Must(jitter.ReadResult(bytes.NewReader(text)))
}

// startLoop starts a loop that runs until the test ends, outside of any watch.
func startLoop(t *testing.T, loop, way string) *os.Process {
	cmd := exec.CommandContext(t.Context(), loop, way, "1", "1000", "60000")
	testenv.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd.Process
}

func TestWatchRefusesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"":                               "needs a command, or --pid",
		"--pid 1 -- true":                "not both",
		"--pid 0":                        "not the number of one process",
		"--pid 4194305":                  "there is no process 4194305",
		"-- no-such-program":             "cannot start no-such-program",
		"--trace off -- true":            "cannot be off",
		"--limit hardware.max=1us -- sh": "needs method poll",
		"--period servo=soon -- true":    "soon",
		"--period =1ms -- true":          "name of a thread to watch is empty",
	} {
		p := prepare(t, append([]string{"watch"}, strings.Fields(args)...)...)
		if p.run(t) != exitError || !strings.Contains(p.stderr.String(), want) {
			t.Errorf("%s: %s", args, &p.stderr)
		}
	}
}

func TestWatchWithoutPrivilegeStartsNothing(t *testing.T) {
	t.Parallel()
	if prepare(t, "--duration", "1ms", "--trace", "on").run(t) == 0 {
		t.Skip("needs a user who may not trace")
	}
	p := prepare(t, "watch", "--", "echo", "started")
	if p.run(t) != exitError || p.stdout.Len() > 0 || !strings.Contains(p.stderr.String(), "watching needs the kernel's trace") {
		t.Errorf("%s%s", &p.stdout, &p.stderr)
	}
}

func TestWatchSeesWhatAProgramMeasuresItself(t *testing.T) {
	requireWatch(t)
	loop := buildLoop(t)
	const cycles, monotonic, realtime, boot, tai = 200, "1", "0", "7", "11"
	for _, c := range []struct {
		way, clock string
		onGrid     bool
	}{
		{"absolute", tai, true}, {"condition", realtime, true}, {"timerfd", boot, true}, {"posix", monotonic, true},
		{"relative", monotonic, false}, {"poll", monotonic, false}, {"select", monotonic, false}, {"epoll", monotonic, false},
	} {
		p := prepareWatch(t, "--limit", "max=1h", "--", loop, c.way, c.clock, "1000", strconv.Itoa(cycles))
		code := p.run(t)
		var own struct{ Max jitter.Nanos }
		testenv.Check(t, json.Unmarshal(p.stdout.Bytes(), &own))
		threads := p.saved(t).Threads
		seen := threads[0]
		// A stall can cost a periodic timer its first expiries, before its period is known.
		counted := seen.Wake.Count >= cycles-3 && seen.Wake.Count <= cycles+1
		hasPeriod := seen.Rate.N > 0 && seen.Rate.Offset(1) == time.Millisecond && seen.Missed.Known() && seen.Work != nil
		if code != exitOK || len(threads) != 1 || seen.Name != "cycle" || !counted || hasPeriod != c.onGrid {
			t.Errorf("%s: exit %d\n%s", c.way, code, &p.stderr)
		}
		if seen.Wake.P50 > own.Max || seen.Latency.Count.Known() != c.onGrid {
			t.Errorf("%s: its own max is %v\n%s", c.way, own.Max, &p.stderr)
		}
	}
}

func TestAWatchedResultWorksEverywhere(t *testing.T) {
	requireWatch(t)
	both := `"$0" absolute 1 1000 300 & "$0" relative 1 1000 200; wait`
	p := prepareWatch(t, "--limit", "max=1ns", "--html", "a.html", "--hlog", "a.hlog", "--junit", "a.xml", "--perfetto", "a.trace",
		"--metrics", "a.prom", "--samples", "a.csv", "--", "sh", "-c", both, buildLoop(t))
	code := p.run(t)
	r := p.saved(t)
	if code != exitFail || len(r.Threads) != 2 || r.Threads[0].Name == r.Threads[1].Name || len(r.Ranking.Culprits) == 0 {
		t.Fatalf("exit %d\n%s", code, &p.stderr)
	}
	rows := strings.Count(string(testenv.Must(os.ReadFile(filepath.Join(p.Dir, "a.csv")))), "\n") - 1
	if jitter.Count(rows) != r.Threads[0].Wake.Count+r.Threads[1].Wake.Count {
		t.Errorf("the samples have %d rows\n%s", rows, &p.stderr)
	}
	for args, want := range map[string]int{
		"report run.json --verbose --limit max=1h": exitOK,
		"report run.json --limit missed=100%":      exitError, // one thread has no grid
		"compare run.json --limit max=1h":          exitOK,
	} {
		again := prepare(t, strings.Fields(args)...)
		again.Dir = p.Dir
		if again.run(t) != want {
			t.Errorf("%s:\n%s%s", args, &again.stdout, &again.stderr)
		}
	}
}

func TestAWatchedCommandRunsAsItWouldAlone(t *testing.T) {
	requireWatch(t)
	const script = `cat; grep -E 'Sig(Ign|Blk)|Cpus_allowed:' /proc/self/status; cut -d' ' -f19 /proc/self/stat; ls /proc/self/fd`
	alone := exec.Command("sh", "-c", script)
	alone.Stdin = strings.NewReader("input\n")
	want := testenv.Must(alone.Output())
	p := prepareWatch(t, "--", "sh", "-c", script)
	p.Stdin = strings.NewReader("input\n")
	if p.run(t) != exitOK || p.stdout.String() != string(want) {
		t.Errorf("got\n%s\nwant\n%s\n%s", &p.stdout, want, &p.stderr)
	}
}

func TestAFailedOrIdleCommandIsNoPass(t *testing.T) {
	requireWatch(t)
	for script, want := range map[string]string{
		"sleep 0.01; exit 7":     "exit status 7",
		"sleep 0.01; kill -9 $$": "signal: killed",
		"true":                   "no cycle",
		"true; sleep 0.3":        "no cycle",
	} {
		p := prepareWatch(t, "--limit", "max=1h", "--", "sh", "-c", script)
		if p.run(t) != exitError || p.saved(t).Verdict != jitter.Incomplete || !strings.Contains(p.stderr.String(), want) {
			t.Errorf("%s: %s", script, &p.stderr)
		}
	}
}

func TestALauncherDoesNotStandForItsProgram(t *testing.T) {
	requireWatch(t)
	loop := buildLoop(t)
	const pause = `for i in 1 2 3 4 5 6; do sleep 0.03; done`

	p := prepareWatch(t, "--limit", "max=1h", "--", "sh", "-c", pause+`; exec "$0" absolute 1 1000 200`, loop)
	code := p.run(t)
	judged := slices.DeleteFunc(p.saved(t).Threads, func(thread jitter.Thread) bool { return thread.Helper })
	if code != exitOK || len(judged) != 1 || judged[0].Name != "cycle" {
		t.Errorf("after an exec:\n%s", &p.stderr)
	}

	p = prepareWatch(t, "--limit", "max=1h", "--", "sh", "-c", `( (sleep 1; exec "$0" absolute 1 1000 10) >/dev/null 2>&1 &); `+pause, loop)
	if p.run(t) != exitError || p.saved(t).Verdict != jitter.Incomplete || !strings.Contains(p.stderr.String(), "goes on") {
		t.Errorf("with a daemon:\n%s", &p.stderr)
	}
}

func TestSignalsReachAWatchedCommand(t *testing.T) {
	requireWatch(t)
	const script = `trap 'touch got' USR1; for i in 1 2 3 4 5; do sleep 0.03; done; echo $$ >pid; while :; do sleep 0.01; done`
	start := func() (p *process, pid int) {
		p = prepareWatch(t, "--limit", "max=1h", "--", "sh", "-c", script)
		testenv.Check(t, p.Start())
		eventually(t, "the command", func() bool {
			text, _ := os.ReadFile(filepath.Join(p.Dir, "pid"))
			pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
			return pid > 0
		})
		return p, pid
	}
	awaitTrap := func(p *process) {
		eventually(t, "the command's trap", func() bool {
			_, err := os.Stat(filepath.Join(p.Dir, "got"))
			return err == nil
		})
	}

	p, _ := start()
	testenv.Check(t, p.Process.Signal(syscall.SIGUSR1))
	awaitTrap(p)
	testenv.Check(t, p.Process.Signal(syscall.SIGTERM))
	if p.wait() != exitOK || p.saved(t).Verdict != jitter.Pass {
		t.Errorf("after SIGTERM: %s", &p.stderr)
	}

	p, pid := start()
	defer func() { _ = syscall.Kill(pid, syscall.SIGKILL) }()
	testenv.Check(t, p.Process.Kill())
	p.wait()
	testenv.Check(t, syscall.Kill(pid, syscall.SIGUSR1))
	awaitTrap(p)
}

func TestWatchOfARunningProcessNamesItsStop(t *testing.T) {
	requireWatch(t)
	loop := buildLoop(t)
	for _, way := range []string{"absolute", "select", "epoll"} {
		t.Run(way, func(t *testing.T) { expectStopIsNamed(t, startLoop(t, loop, way)) })
	}
}

func expectStopIsNamed(t *testing.T, loop *os.Process) {
	p := prepareWatch(t, "--pid", strconv.Itoa(loop.Pid), "--thread", "cycle", "--samples", "a.csv")
	testenv.Check(t, p.Start())
	awaitRows := func() {
		size := func() int {
			text, _ := os.ReadFile(filepath.Join(p.Dir, "a.csv"))
			return len(text)
		}
		before := size()
		eventually(t, "more cycles", func() bool { return size() > before+8000 })
	}
	awaitRows()
	testenv.Check(t, loop.Signal(syscall.SIGSTOP))
	time.Sleep(400 * time.Millisecond)
	testenv.Check(t, loop.Signal(syscall.SIGCONT))
	awaitRows()
	testenv.Check(t, p.Process.Signal(syscall.SIGINT))
	code := p.wait()
	r := p.saved(t)
	stopped := slices.IndexFunc(r.Ranking.Culprits, func(c jitter.Culprit) bool { return c.Cause == jitter.CauseStopped })
	if code != exitOK || r.Ending != jitter.Complete || stopped < 0 || r.Ranking.Culprits[stopped].Worst < 200e6 {
		t.Errorf("exit %d\n%s", code, &p.stdout)
	}
	testenv.Check(t, loop.Signal(syscall.Signal(0)))
}
