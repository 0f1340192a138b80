package load

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
)

// TestMain lets the test binary be a load's child.
func TestMain(m *testing.M) {
	if IsChild(os.Args) {
		if err := Serve(os.Args[1]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		syscall.Exit(0) // without the race detector's pause
	}
	testenv.ParallelWaits()
	os.Exit(m.Run())
}

const (
	sleeper = "sleep 100; :"
	spinner = "(while :; do :; done); :"
)

// A monitoredLoad is a running load, with the notes of its disturbances.
type monitoredLoad struct {
	*Load
	notes   chan string
	stopped bool
}

func start(t *testing.T, cpus rt.CPUSet, loads ...string) *monitoredLoad {
	testenv.Program(t, "sleep")
	ml := &monitoredLoad{Load: testenv.Must(Start(t.Context(), loads, cpus, func() {})), notes: make(chan string, len(loads))}
	ml.Monitor(func(note string) { ml.notes <- note })
	t.Cleanup(func() {
		if !ml.stopped {
			_ = ml.Stop()
		}
	})
	return ml
}

// processes returns the processes of the first load, parents first.
func (ml *monitoredLoad) processes() []taskStat {
	f := processTree{isRoot: func(t taskStat) bool { return t.id == ml.children[0].cmd.Process.Pid }}
	return f.members()
}

func (ml *monitoredLoad) lastPID() int {
	all := ml.processes()
	return all[len(all)-1].id
}

func (ml *monitoredLoad) expect(t *testing.T, want string) {
	t.Helper()
	select {
	case note := <-ml.notes:
		if !strings.Contains(note, want) {
			t.Errorf("got %q, want %q", note, want)
		}
	case <-time.After(30 * time.Second):
		t.Errorf("no note that it %s", want)
	}
}

// stop stops the load, and checks that none of processes is left.
func (ml *monitoredLoad) stop(t *testing.T, processes []taskStat) error {
	t.Helper()
	ml.stopped = true
	err := ml.Stop()
	for _, p := range processes {
		if now, ok := readTaskStat(procDir(p.id)); ok && now.start == p.start && !now.dead() {
			t.Errorf("%+v is left", now)
		}
	}
	return err
}

func firstCPU() rt.CPUSet { return testenv.Must(rt.InheritedCPUs())[:1] }

func TestWorkersHaveNamesOfTheirOwn(t *testing.T) {
	cpu := firstCPU()
	ml := start(t, cpu, "syscall")
	var names []string
	for _, file := range testenv.Must(filepath.Glob(procDir(ml.lastPID()) + "/task/*/comm")) {
		names = append(names, strings.TrimSpace(string(testenv.Must(os.ReadFile(file)))))
	}
	if !slices.Contains(names, workerName("syscall", cpu[0])) {
		t.Errorf("the threads are %q", names)
	}
	for cpu, want := range map[int]string{1: "load-syscall/1", 127: "load-syscal/127"} {
		got := workerName("syscall", cpu)
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestHealthyLoadsAreNotReported(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "taskset")
	cpu := firstCPU()
	// They share one CPU, and so are each other's noise.
	ml := start(t, cpu, append(slices.Clone(Kinds), "while :; do sleep 1.2; done", spinner,
		"while :; do (sleep 0.01 &); sleep 0.02; done")...)
	pinned := start(t, nil, "while :; do taskset -c "+cpu.String()+" sleep 0.7; done")
	time.Sleep(3500 * time.Millisecond)
	for _, ml := range []*monitoredLoad{ml, pinned} {
		got := ml.CPUs()
		if len(got) == 0 || (ml != pinned && !slices.Equal(got, cpu)) {
			t.Errorf("it ran on %v", got)
		}
		testenv.Check(t, ml.stop(t, ml.processes()))
		if len(ml.notes) > 0 {
			t.Error(<-ml.notes)
		}
	}
}

func TestCommandWhoseWorkerDiedIsReported(t *testing.T) {
	t.Parallel()
	ml := start(t, nil, "(exit 1) & "+sleeper)
	time.Sleep(2500 * time.Millisecond)
	testenv.Check(t, ml.stop(t, ml.processes()))
	if len(ml.notes) == 0 || !strings.Contains(<-ml.notes, "did nothing") {
		t.Error("no note says that it did nothing")
	}
}

func TestCommandThatPinsItselfIsFoundThere(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "taskset")
	ml := start(t, nil, "taskset -c "+firstCPU().String()+" sleep 100; :")
	time.Sleep(time.Second)
	got := ml.CPUs()
	if !slices.Equal(got, firstCPU()) {
		t.Errorf("it ran on %v", got)
	}
}

func TestStoppedLoadIsReportedAndEnded(t *testing.T) {
	t.Parallel()
	for _, load := range []string{"cpu", sleeper, spinner} {
		for _, everyone := range []bool{false, true} {
			ml := start(t, firstCPU(), load)
			all := ml.processes()
			for _, p := range all {
				if everyone || p == all[len(all)-1] {
					testenv.Check(t, syscall.Kill(p.id, syscall.SIGSTOP))
				}
			}
			ml.expect(t, "was stopped")
			testenv.Check(t, ml.stop(t, all))
		}
	}
}

func TestStopBetweenChecksIsReported(t *testing.T) {
	ml := start(t, firstCPU(), "cpu")
	testenv.Check(t, syscall.Kill(ml.lastPID(), syscall.SIGSTOP))
	<-ml.children[0].stopped
	testenv.Check(t, syscall.Kill(ml.lastPID(), syscall.SIGCONT))
	testenv.Check(t, ml.stop(t, nil))
	ml.expect(t, "was stopped")
}

func TestMovedLoadIsReported(t *testing.T) {
	t.Parallel()
	testenv.CPUs(t, 2)
	cpus := testenv.Must(rt.InheritedCPUs())
	var other unix.CPUSet
	other.Set(cpus[1])
	for _, load := range []string{"cpu", spinner} {
		ml := start(t, cpus[:1], load)
		time.Sleep(1500 * time.Millisecond) // to settle
		pid := ml.lastPID()
		for _, tid := range listIDs(procDir(pid) + "/task") {
			testenv.Check(t, unix.SchedSetaffinity(tid, &other))
		}
		ml.expect(t, fmt.Sprintf("was moved from CPU %d to CPU %d", cpus[0], cpus[1]))
		testenv.Check(t, ml.stop(t, nil))
	}
}

func TestFrozenLoadIsReported(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	for _, freezer := range []struct{ root, file, freeze, thaw string }{
		{"/sys/fs/cgroup", "cgroup.freeze", "1", "0"},
		{"/sys/fs/cgroup/unified", "cgroup.freeze", "1", "0"},
		{"/sys/fs/cgroup/freezer", "freezer.state", "FROZEN", "THAWED"},
	} {
		for _, load := range []string{"cpu", sleeper} {
			t.Run(filepath.Base(freezer.root), func(t *testing.T) {
				if _, err := os.Stat(freezer.root + "/cgroup.procs"); err != nil {
					t.Skip("no cgroups are mounted there")
				}
				group := fmt.Sprint(freezer.root, "/takt-test-", os.Getpid())
				if err := os.Mkdir(group, 0o755); err != nil {
					t.Skip("cannot make a cgroup:", err)
				}
				t.Cleanup(func() { testenv.Check(t, os.Remove(group)) })
				write := func(file, text string) { testenv.Check(t, os.WriteFile(group+"/"+file, []byte(text), 0)) }
				ml := start(t, firstCPU(), load)
				write("cgroup.procs", fmt.Sprint(ml.lastPID()))
				write(freezer.file, freezer.freeze)
				defer write(freezer.file, freezer.thaw)
				ml.expect(t, "was frozen")
			})
		}
	}
}

func TestStarvationIsToldFromNoise(t *testing.T) {
	// after returns a thread that was runnable at each check, and ran between them or did not.
	after := func(checks int, ran bool) threadHistory {
		h := threadHistory{threadStatus: threadStatus{taskStat: taskStat{id: 2, state: 'R'}}}
		for range checks {
			next := threadHistory{threadStatus: h.threadStatus}
			if ran {
				next.switches++
			}
			h = h.update(next)
		}
		return h
	}
	waiting, served, workers := after(starveChecks, false), after(starveChecks, true), map[int]int{2: 0, 3: 1}
	for name, tt := range map[string]struct {
		monitor *monitor
		want    bool
	}{
		"one worker":       {&monitor{workers: workers, threads: map[int]threadHistory{2: waiting, 3: served}}, true},
		"not for long":     {&monitor{workers: workers, threads: map[int]threadHistory{2: after(starveChecks-1, false)}}, false},
		"a small share":    {&monitor{workers: workers, threads: map[int]threadHistory{2: served}}, false},
		"a whole command":  {&monitor{threads: map[int]threadHistory{2: waiting}}, true},
		"a command's part": {&monitor{threads: map[int]threadHistory{2: waiting, 3: served}}, false},
	} {
		got := tt.monitor.checkStarved()
		if (got != "") != tt.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestQuotaIsToldFromNoise(t *testing.T) {
	for _, tt := range []struct {
		ticks, idle int64 // in a second
		want        bool
	}{{1, 95, true}, {1, 0, false}, {30, 70, false}} {
		h := threadHistory{threadStatus: threadStatus{taskStat: taskStat{ticks: tt.ticks}}, runnableChecks: windowChecks}
		got := h.throttled(100, tt.idle)
		if got != tt.want {
			t.Errorf("%+v: %v", tt, got)
		}
	}
}

func TestKilledSupervisorLosesNoProcessAndHarmsNoOther(t *testing.T) {
	testenv.Program(t, "setsid")
	ml := start(t, nil, "(setsid sleep 100 &); "+sleeper)
	unrelated := exec.CommandContext(t.Context(), "sleep", "100")
	testenv.Check(t, unrelated.Start())
	all := ml.processes()
	testenv.Check(t, syscall.Kill(all[0].id, syscall.SIGKILL))
	ml.expect(t, "ended early: signal: killed")
	if err := ml.stop(t, all); err == nil {
		t.Error("no error")
	}
	if _, err := os.Stat(ml.children[0].dir); err == nil {
		t.Error("its directory is left")
	}
	_ = unrelated.Process.Signal(syscall.SIGTERM)
	if err := unrelated.Wait(); err == nil || err.Error() != "signal: terminated" {
		t.Error("the bystander ended with", err)
	}
}

func TestCommandThatEndsJustBeforeTheRunIsReported(t *testing.T) {
	t.Parallel()
	// Its child ignores SIGTERM, so the supervisor is still clearing up when the run ends.
	ml := start(t, nil, "(trap '' TERM; sleep 100) & wait")
	all := ml.processes()
	testenv.Check(t, syscall.Kill(all[1].id, syscall.SIGKILL))
	time.Sleep(time.Second)
	if err := ml.stop(t, all); err == nil {
		t.Error("no error")
	}
	ml.expect(t, "ended early")
}

func TestMistypedCommandSaysWhy(t *testing.T) {
	died := make(chan struct{})
	l, err := Start(t.Context(), []string{"echo one >&2; echo two >&2; exit 7"}, nil, func() { close(died) })
	if err == nil { // the machine is slow
		<-died
		err = l.Stop()
	}
	if err == nil || !strings.HasSuffix(err.Error(), "exit status 7: two") {
		t.Error(err)
	}
}

func TestNameCannotConfuseTheStatParser(t *testing.T) {
	stat := "7 (a) T 1 (b) R 2 3 4" + strings.Repeat(" 0", 7) + " 10 20 0 0 0 0 5 0 99" + strings.Repeat(" 0", 16) + " 6 0\n"
	want := taskStat{id: 7, name: "a) T 1 (b", state: 'R', parent: 2, session: 4, ticks: 30, threads: 5, start: 99, cpu: 6}
	if got, ok := parseTaskStat(stat); !ok || got != want {
		t.Errorf("%+v", got)
	}
	for i := range len(stat) - len("6 0\n") {
		if got, ok := parseTaskStat(stat[:i]); ok {
			t.Errorf("%q: %+v", stat[:i], got)
		}
	}
}
