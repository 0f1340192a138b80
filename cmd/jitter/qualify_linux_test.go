package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/profile"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

func worstSpike(t jitter.Thread) jitter.Spike {
	return slices.MaxFunc(t.Spikes, func(a, b jitter.Spike) int { return cmp.Compare(a.Latency, b.Latency) })
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("never saw", what)
		}
	}
}

func (p *process) write(t *testing.T, name, text string) *process {
	testenv.Check(t, os.WriteFile(filepath.Join(p.Dir, name), []byte(text), 0o644))
	return p
}

func TestHigherPriorityTaskIsNamed(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("under the race detector, Go's runtime can hold up the sampler too")
	}
	testenv.RealTime(t)
	testenv.CPUs(t, 2)
	cpu := testenv.Must(rt.InheritedCPUs())[1:2]
	p := prepare(t, "--duration", "0", "--priority", "5", "--cpus", cpu.String(), "--json", "run.json")
	p.startSampling(t)
	undo := testenv.Must(rt.LockThread(rt.Config{Priority: 6, CPUs: cpu, Exclusive: true}))
	for end := rt.Now().Add(300 * time.Millisecond); rt.Now() < end; {
	}
	testenv.Check(t, rt.Monotonic.SleepUntil(rt.Now().Add(time.Millisecond)))
	testenv.Check(t, p.Process.Signal(syscall.SIGINT))
	p.wait()
	testenv.Check(t, undo())
	r := p.result(t, "run.json")
	s := worstSpike(r.Threads[0])
	// Another package's real-time tests may hold the CPU for longer, and then they are the culprit.
	named := s.Culprit != "" && slices.ContainsFunc(s.Parts, func(p jitter.Part) bool { return p.PID == os.Getpid() })
	traced := r.Setup.Trace != jitter.TraceOff // only the kernel's record names a task
	if s.Cause != jitter.CausePreempted || named != traced {
		t.Errorf("%+v", s)
	}
}

func TestBuiltInProfilesAreValid(t *testing.T) {
	for _, name := range profile.Names() {
		s, f := newSettings(10*time.Second), newFlags("", "", "")
		s.profile = name
		s.measureFlags(f)
		if err := cmp.Or(s.applyProfile(f), s.fitToMethod(f), s.Validate()); err != nil || len(s.Limits) == 0 {
			t.Errorf("%s: %v, limits %v", name, err, s.Limits)
		}
	}
	p := prepare(t, "profiles")
	if p.run(t) != 0 || !strings.Contains(p.stdout.String(), "motion-control") {
		t.Errorf("%s%s", &p.stdout, &p.stderr)
	}
}

func TestFlagsOverrideAProfile(t *testing.T) {
	t.Parallel()
	p := prepare(t, "--duration", "20ms", "--profile", "p.toml", "--limit", "latency.max=1h", "--label", "a=flag",
		"--policy", "other", "--load", "none").untraced()
	p.write(t, "p.toml", "period = '1ms'\nduration = '1h'\npriority = 9\nload = 'all'\njson = 'run.json'\n"+
		"[limits]\nmax = '1ns'\nduration = '1h'\n[labels]\na = 1\nb = 2")
	code := p.run(t)
	r := p.result(t, "run.json")
	if code != 3 || len(r.Limits) != 2 || r.Limits[0].Verdict != jitter.Fail || r.Limits[1].Verdict != jitter.Pass ||
		r.Obtained["period"] != "1ms" ||
		fmt.Sprint(r.Labels) != "map[a:flag b:2]" || !strings.Contains(p.stdout.String(), "proves little") {
		t.Errorf("exit %d\n%s%s", code, &p.stdout, &p.stderr)
	}
}

// processesWithTempDir returns the processes whose TMPDIR is in dir: those of one test.
func processesWithTempDir(dir string) (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		env, _ := os.ReadFile(file)
		if bytes.Contains(env, []byte("TMPDIR="+dir)) {
			pids = append(pids, testenv.Must(strconv.Atoi(filepath.Base(filepath.Dir(file)))))
		}
	}
	return pids
}

func TestLoadLeavesNothingBehind(t *testing.T) {
	for _, name := range []string{"setsid", "sleep", "touch"} {
		testenv.Program(t, name)
	}
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		temp, cpu := t.TempDir(), testenv.Must(rt.InheritedCPUs())[:1].String()
		p := prepare(t, "--duration", "1h", "--load", "all",
			"--load", `(setsid sleep 100 &); touch "$TMPDIR/file"; sleep 100`, "--load-cpus", cpu, "--json", "run.json").untraced()
		p.Env = append(p.Env, "TMPDIR="+temp, "TAKT_TEST_HURRY=1")
		testenv.Check(t, p.Start())
		eventually(t, "a checkpoint", func() bool { _, err := os.Stat(filepath.Join(p.Dir, "run.json")); return err == nil })
		children := slices.DeleteFunc(processesWithTempDir(temp), func(pid int) bool { return pid == p.Process.Pid })
		for _, pid := range children {
			status := string(testenv.Must(os.ReadFile(procPath(pid, "status"))))
			if !strings.Contains(status, "Cpus_allowed_list:\t"+cpu+"\n") || statusField(procPath(pid, "sched"), "policy") != 0 {
				t.Errorf("a child has\n%s", status)
			}
		}
		testenv.Check(t, p.Process.Signal(signal))
		p.wait()
		if len(children) < 8 || (signal == syscall.SIGINT && len(processesWithTempDir(temp)) > 0) {
			t.Errorf("%v: %d children, of which %v are left\n%s", signal, len(children), processesWithTempDir(temp), &p.stderr)
		}
		eventually(t, "them all go", func() bool { return len(processesWithTempDir(temp)) == 0 && len(testenv.Must(os.ReadDir(temp))) == 0 })
		r := p.result(t, "run.json")
		if r.Verdict != jitter.Incomplete || (r.Ending == jitter.Running) != (signal == syscall.SIGKILL) || r.Obtained["load-cpus"] != cpu {
			t.Errorf("%v left %v, %v", signal, r.Verdict, r.Ending)
		}
	}
}

func TestLoadThatDiesIsAnError(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "sleep")
	p := prepare(t, "--duration", "0", "--limit", "max=1h",
		"--load", "while ! test -e run.json; do sleep 0.2; done; echo oops >&2; exit 7", "--json", "run.json").untraced()
	p.Env = append(p.Env, "TAKT_TEST_HURRY=1")
	if p.run(t) != 1 || !strings.Contains(p.stderr.String(), "exit status 7: oops") || !strings.Contains(p.stdout.String(), "INCOMPLETE") {
		t.Errorf("%s%s", &p.stdout, &p.stderr)
	}
}

func TestFullDiskStillPrintsTheReport(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("needs /dev/full")
	}
	p := prepare(t, "--duration", "500ms", "--json", "/dev/full").untraced()
	p.Env = append(p.Env, "TAKT_TEST_HURRY=1")
	if p.run(t) != 1 || !strings.Contains(p.stderr.String(), "no space") ||
		!strings.Contains(p.stderr.String(), " of 500ms: max") || !strings.Contains(p.stdout.String(), "Verdict") {
		t.Errorf("%s%s", &p.stdout, &p.stderr)
	}
}
