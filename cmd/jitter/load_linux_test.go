package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/sweep"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

// startLoaded starts a command that has --json run.json, and returns at its first checkpoint. loads lists its load's processes.
func (p *process) startLoaded(t *testing.T) (loads func() []int) {
	temp := t.TempDir()
	p.Env = append(p.Env, "TMPDIR="+temp, "TAKT_TEST_HURRY=1")
	testenv.Check(t, p.Start())
	eventually(t, "a checkpoint", func() bool { return p.has("run.json") })
	return func() []int {
		return slices.DeleteFunc(processesWithTempDir(temp), func(pid int) bool { return pid == p.Process.Pid })
	}
}

// awaitCycles returns at a checkpoint in which every thread has sampled.
func (p *process) awaitCycles(t *testing.T) {
	eventually(t, "cycles", func() bool {
		return !slices.ContainsFunc(p.result(t, "run.json").Threads, func(t jitter.Thread) bool { return t.Cycles < 2 })
	})
}

func (p *process) has(name string) bool {
	_, err := os.Stat(filepath.Join(p.Dir, name))
	return err == nil
}

// under makes p run under another program.
func (p *process) under(t *testing.T, command ...string) *process {
	p.Path, p.Args = testenv.Program(t, command[0]), append(command, p.Args...)
	return p
}

func signalAll(t *testing.T, pids []int, signal syscall.Signal) {
	if len(pids) == 0 {
		t.Fatal("there is no load")
	}
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal)
	}
}

func anyNoteContains(notes []string, text string) bool {
	return strings.Contains(strings.Join(notes, "\n"), text)
}

// Each run has every kind of limit, all of which hold. Each kind is then tried alone on the saved result.
func TestNoPassBesideADisturbedLoad(t *testing.T) {
	testenv.Program(t, "sleep")
	for _, method := range []string{"absolute", "callback", "relative", "ticker"} {
		for fault, note := range map[string]string{"none": "", "stopped": "was stopped", "continued": "was stopped",
			"killed": "ended early"} {
			for kind, load := range map[string]string{"built in": "cpu", "command": "while :; do sleep 0.3; done"} {
				t.Run(method+"/"+fault+"/"+kind, func(t *testing.T) {
					t.Parallel()
					limits := []string{"max=1h", "mean=1h", "p99=1h", "work.max=1h", "finish.max=1h", "duration=1ns"}
					if method != "relative" {
						limits = append(limits, "missed=100%")
					}
					if method != "ticker" {
						limits = append(limits, "wake.max=1h")
					}
					p := prepare(t, "--duration", "0", "--period", "2ms", "--work", "10us", "--policy", "other", "--method", method,
						"--load", load, "--json", "run.json").untraced()
					for _, limit := range limits {
						p.Args = append(p.Args, "--limit", limit)
					}
					loads := p.startLoaded(t)
					p.awaitCycles(t)
					switch fault {
					case "killed":
						signalAll(t, loads(), syscall.SIGKILL)
					case "stopped", "continued":
						signalAll(t, loads(), syscall.SIGSTOP)
						eventually(t, "a checkpoint that says so", func() bool { return anyNoteContains(p.result(t, "run.json").Notes, note) })
						if fault == "continued" {
							signalAll(t, loads(), syscall.SIGCONT)
						}
					}
					if fault != "killed" {
						testenv.Check(t, p.Process.Signal(syscall.SIGTERM))
					}
					wantCode, want := exitError, jitter.Incomplete
					if fault == "none" {
						wantCode, want = exitOK, jitter.Pass
					}
					code := p.wait()
					r := p.result(t, "run.json")
					if code != wantCode || r.Verdict != want || !anyNoteContains(r.Notes, note) || len(loads()) > 0 {
						t.Errorf("exit %d, leaving %v\n%s%s", code, loads(), &p.stdout, &p.stderr)
					}
					for _, limit := range limits {
						r.Judge(testenv.Must(jitter.ParseLimit(limit)))
						if r.Verdict != want {
							t.Errorf("%s: %v", limit, r.Verdict)
						}
					}
				})
			}
		}
	}
}

func TestRunBesideAStoppedLoadEndsByItself(t *testing.T) {
	t.Parallel()
	p := prepare(t, "--duration", "2s", "--limit", "max=1h", "--load", "cpu", "--json", "run.json").untraced()
	loads := p.startLoaded(t)
	signalAll(t, loads(), syscall.SIGSTOP)
	if p.wait() != exitError || p.result(t, "run.json").Ending != jitter.Disturbed || len(loads()) > 0 {
		t.Errorf("%s%s", &p.stdout, &p.stderr)
	}
}

func TestStoppedLoadDoesNotOutliveAKilledRun(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "sleep")
	p := prepare(t, "--duration", "0", "--load", "cpu", "--load", "sleep 100; :", "--json", "run.json").untraced()
	loads := p.startLoaded(t)
	signalAll(t, loads(), syscall.SIGSTOP)
	testenv.Check(t, p.Process.Kill())
	p.wait()
	eventually(t, "the load go", func() bool { return len(loads()) == 0 })
}

func TestSweepBesideADisturbedLoadRecommendsNothing(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "sleep")
	for load, note := range map[string]string{"sleep 2; kill -STOP $$": "was stopped", "sleep 2; exit 1": "ended early"} {
		t.Run(note, func(t *testing.T) {
			t.Parallel()
			p := prepare(t, "sweep", "--duration", "20s", "--limit", "max=1h", "--limit", "missed=100%", "--load", load, "--json", "-")
			code := p.run(t)
			var r sweep.Report
			testenv.Check(t, json.Unmarshal(p.stdout.Bytes(), &r))
			passed := slices.ContainsFunc(r.Steps, func(s sweep.Step) bool { return s.Verdict == jitter.Pass })
			if code != exitError || r.Verdict != jitter.Incomplete || passed || r.Flags != "" || !anyNoteContains(r.Notes, note) {
				t.Errorf("%s: exit %d\n%s", load, code, &p.stderr)
			}
		})
	}
}

func TestFailedLoadSparesTheShellsOtherChildren(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "tee")
	p := prepare(t, "--duration", "1h", "--load", "sleep 1; exit 1").untraced().under(t, "bash", "-c", `exec "$@" > >(tee log)`, "bash")
	if p.run(t) != exitError || !strings.Contains(p.stdout.String(), "INCOMPLETE") {
		t.Errorf("%s%s", &p.stdout, &p.stderr)
	}
}

func TestReportSaysWhereTheLoadRan(t *testing.T) {
	testenv.CPUs(t, 2)
	cpus := testenv.Must(rt.InheritedCPUs())
	first, second := cpus[:1].String(), cpus[1:2].String()
	note := fmt.Sprintf("ran on CPU %s, and not on the measured CPU %s;", first, second)
	for args, want := range map[string]bool{
		"--cpus " + second: true, "--cpus " + cpus[:2].String(): true, "--cpus " + first: false,
		"--cpus " + second + " --load-cpus " + first: false,
	} {
		p := prepare(t, strings.Fields("--duration 50ms --load cpu --json run.json "+args)...).untraced().under(t, "taskset", "-c", first)
		code := p.run(t)
		r := p.result(t, "run.json")
		if code != exitOK || r.Obtained["load-cpus"] != first || anyNoteContains(r.Notes, note) != want {
			t.Errorf("%s: %s%s", args, &p.stdout, &p.stderr)
		}
	}
}

func TestSecondSignalEndsARunThatNobodyReads(t *testing.T) {
	p := prepare(t, "--duration", "0", "--load", "cpu", "--json", "run.json", "--html", "-", "--hlog", "run.hlog").untraced()
	reader, full, err := os.Pipe()
	testenv.Check(t, err)
	defer reader.Close()
	defer full.Close()
	testenv.Check(t, full.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
	for err == nil {
		_, err = full.Write(make([]byte, 1<<20))
	}
	p.Stdout, p.Stderr = full, full
	loads := p.startLoaded(t)
	testenv.Check(t, p.Process.Signal(syscall.SIGTERM))
	eventually(t, "the files", func() bool { return p.has("run.hlog") })
	testenv.Check(t, p.Process.Signal(syscall.SIGTERM))
	code := p.wait()
	if code != exitError || len(loads()) > 0 || p.result(t, "run.json").Ending == jitter.Running {
		t.Errorf("exit %d, leaving %v", code, loads())
	}
}

func TestSignalSentTwiceStillGivesTheReport(t *testing.T) {
	t.Parallel()
	p := prepare(t, "--duration", "0", "--load", "trap '' TERM; sleep 100", "--json", "run.json").untraced()
	loads := p.startLoaded(t)
	testenv.Check(t, p.Process.Signal(syscall.SIGINT))
	testenv.Check(t, p.Process.Signal(syscall.SIGTERM))
	if p.wait() != exitOK || !strings.Contains(p.stdout.String(), "Verdict") || len(loads()) > 0 {
		t.Errorf("%s%s", &p.stdout, &p.stderr)
	}
}

func TestHangupStaysIgnoredUnderNohup(t *testing.T) {
	t.Parallel()
	p := prepare(t, "--duration", "1s", "--limit", "max=1h", "--json", "run.json").untraced().under(t, "nohup")
	p.startLoaded(t)
	_ = p.Process.Signal(syscall.SIGHUP)
	if p.wait() != exitOK {
		t.Errorf("%s%s", &p.stdout, &p.stderr)
	}
}
