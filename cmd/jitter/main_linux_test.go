package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// TestMain lets the test binary stand in for the command.
func TestMain(m *testing.M) {
	if os.Getenv("TAKT_TEST_AS_COMMAND") != "" {
		if os.Getenv("TAKT_TEST_HURRY") != "" {
			checkpointEvery, heartbeatEvery = 50*time.Millisecond, 50*time.Millisecond
		}
		main()
	}
	// An ignored signal is inherited, and a handled one is not: under nohup, the command must still get SIGHUP.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	// Tests that spin on every CPU, or under a real-time policy, would slow the others, and are not parallel.
	testenv.ParallelWaits()
	os.Exit(m.Run())
}

// A process is the command, running in a directory of its own.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func prepare(t *testing.T, args ...string) *process {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, testenv.Must(os.Executable()), args...)}
	p.Dir, p.Stdout, p.Stderr = t.TempDir(), &p.stdout, &p.stderr
	p.Env = append(os.Environ(), "TAKT_TEST_AS_COMMAND=1", "GORACE=atexit_sleep_ms=0")
	return p
}

func (p *process) wait() int {
	_ = p.Wait()
	return p.ProcessState.ExitCode()
}

func (p *process) run(t *testing.T) int {
	testenv.Check(t, p.Start())
	return p.wait()
}

// untraced turns off the kernel's trace, which takes a third of a second to set up, for one process at a time.
func (p *process) untraced() *process {
	p.Args = append(p.Args, "--trace", "off")
	return p
}

// startSampling returns once the command's threads have been sampling for a while.
func (p *process) startSampling(t *testing.T) {
	testenv.Check(t, p.Start())
	eventually(t, "a thread that samples", func() bool {
		return slices.ContainsFunc(deadlineSleepers(p.Process.Pid), func(tid int) bool { return sleepsOf(tid) > 50 })
	})
}

// A sampler's absolute sleeps are for deadlines alone. The file lists the system call, its clock and its flags.
var absoluteSleep = regexp.MustCompile(fmt.Sprintf(`^%d \S+ %#x `, unix.SYS_CLOCK_NANOSLEEP, unix.TIMER_ABSTIME))

// deadlineSleepers returns the threads of a process that are asleep until a deadline.
func deadlineSleepers(pid int) (tids []int) {
	tasks, _ := os.ReadDir(procPath(pid, "task"))
	for _, task := range tasks {
		tid := testenv.Must(strconv.Atoi(task.Name()))
		call, _ := os.ReadFile(procPath(tid, "syscall"))
		if absoluteSleep.Match(call) {
			tids = append(tids, tid)
		}
	}
	return tids
}

func (p *process) result(t *testing.T, name string) (r jitter.Result) {
	testenv.Check(t, json.Unmarshal(testenv.Must(os.ReadFile(filepath.Join(p.Dir, name))), &r))
	return r
}

func TestSignalsEndWithAWholeReport(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		p := prepare(t, "--duration", "1h", "--limit", "max=1h", "--json", "run.json")
		p.startLoaded(t)
		p.awaitCycles(t)
		testenv.Check(t, p.Process.Signal(signal))
		code := p.wait()
		r := p.result(t, "run.json")
		if code != 1 || r.Verdict != jitter.Incomplete || r.Threads[0].Cycles == 0 || !strings.Contains(p.stdout.String(), "cut short") {
			t.Errorf("%v: exit %d\n%s", signal, code, &p.stdout)
		}
	}
}

func TestStallShowsEverywhere(t *testing.T) {
	p := prepare(t, "--duration", "0", "--json", "run.json")
	p.startSampling(t)
	testenv.Check(t, p.Process.Signal(syscall.SIGSTOP))
	time.Sleep(400 * time.Millisecond)
	testenv.Check(t, p.Process.Signal(syscall.SIGCONT))
	time.Sleep(50 * time.Millisecond)
	testenv.Check(t, p.Process.Signal(syscall.SIGINT))
	code := p.wait()
	for _, got := range p.result(t, "run.json").Threads {
		if code != 0 || got.Missed < 1500 || got.Latency.Max < 300e6 || got.Latency.P99 < 100e6 {
			t.Errorf("exit %d\n%s", code, &p.stdout)
		}
		s := worstSpike(got)
		if s.Cause != jitter.CauseStopped {
			t.Errorf("the spike is %+v", s)
		}
	}
}
