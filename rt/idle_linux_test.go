package rt

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
)

func wantOff(t *testing.T, idle Idle, want string) {
	t.Helper()
	got := ""
	for cpu := range 2 {
		for _, s := range idle.States(cpu) {
			got += map[bool]string{true: "x", false: "."}[s.Disabled]
		}
		got += " "
	}
	if got != want+" " {
		t.Errorf("the states are %s, want %s", got, want)
	}
}

func TestOverlappingDisablesUndoInAnyOrder(t *testing.T) {
	for first, between := range []string{"..xx ..xx", "...x .xxx"} {
		idle := Idle{testenv.Tree(t, testenv.IdleFiles(0, 1))}
		undos := []func() error{testenv.Must(idle.Disable(CPUSet{1}, 0)), testenv.Must(idle.Disable(CPUSet{0, 1}, 2000))}
		n := testenv.Must(idle.Restore())
		if n != 0 {
			t.Errorf("Restore took %d states from live runs", n)
		}
		wantOff(t, idle, "..xx .xxx")
		for i, want := range []string{between, "...x ...x"} {
			if err := undos[(first+i)%2](); err != nil {
				t.Error(err)
			}
			wantOff(t, idle, want)
		}
	}
}

func TestStatesOfAKilledProcessAreRestored(t *testing.T) {
	root := os.Getenv("TAKT_TEST_ROOT")
	if root != "" {
		testenv.Must(Idle{root}.Disable(CPUSet{0}, 0))
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	for _, restore := range []func(Idle) error{
		func(i Idle) error { _, err := i.Restore(); return err },
		func(i Idle) error { return testenv.Must(i.Disable(CPUSet{0}, 0))() },
	} {
		idle := Idle{testenv.Tree(t, testenv.IdleFiles(0, 1))}
		child := exec.Command(testenv.Must(os.Executable()), "-test.run", t.Name())
		child.Env = append(os.Environ(), "TAKT_TEST_ROOT="+idle.Root)
		_ = child.Run()
		wantOff(t, idle, ".xxx ...x")
		if err := restore(idle); err != nil {
			t.Error(err)
		}
		wantOff(t, idle, "...x ...x")
	}
}

func TestNothingIsDisabledWithoutAJournal(t *testing.T) {
	files := testenv.IdleFiles(0, 1)
	files["run"] = "not a directory"
	idle := Idle{testenv.Tree(t, files)}
	if _, err := idle.Disable(CPUSet{0}, 0); err == nil {
		t.Error("no error")
	}
	wantOff(t, idle, "...x ...x")
}
