package symbols

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/testing/testenv"
)

func newNamer(t *testing.T, root string) *Namer {
	n := New(machine.Root(root))
	t.Cleanup(func() { testenv.Check(t, n.Close()) })
	return n
}

// wantName checks the name of address in the process pid, once its file is loaded.
func wantName(t *testing.T, n *Namer, pid int, address uint64, want string) {
	t.Helper()
	place := n.Locate(pid, address)
	n.Wait(time.Minute)
	if !place.Ready() || place.Name() != want {
		t.Errorf("%#x is %q (ready: %t), want %q", address, place.Name(), place.Ready(), want)
	}
}

// build compiles testdata/program.c with compiler and flags, and returns the program's path.
func build(t *testing.T, compiler string, flags ...string) string {
	path := filepath.Join(t.TempDir(), "a program")
	out, err := exec.Command(testenv.Program(t, compiler), append(flags, "-o", path, "testdata/program.c")...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return path
}

// A child is a running testdata/program.c, with the addresses that it printed.
type child struct {
	pid             int
	own, write, jit uint64
	stop            func()
}

func start(t *testing.T, path string) child {
	cmd := exec.Command(path)
	in, out := testenv.Must(cmd.StdinPipe()), testenv.Must(cmd.StdoutPipe())
	testenv.Check(t, cmd.Start())
	c := child{pid: cmd.Process.Pid, stop: func() { _, _ = in.Close(), cmd.Wait() }}
	t.Cleanup(c.stop)
	testenv.Must(fmt.Fscan(out, &c.own, &c.write, &c.jit))
	return c
}

func TestItsOwnFunctionAndTheVDSO(t *testing.T) {
	n, pid := newNamer(t, ""), os.Getpid()
	wantName(t, n, pid, uint64(reflect.ValueOf(New).Pointer())+1, reflect.TypeFor[Namer]().PkgPath()+".New")
	wantName(t, n, pid, 1, "")
	for _, m := range n.processes[pid].mappings {
		if m.path == vdso {
			wantName(t, n, pid, m.start, "[vdso]")
		}
	}
}

func TestCompiledPrograms(t *testing.T) {
	for name, c := range map[string]struct {
		compiler, want string
		flags          []string
	}{
		"PIE":     {"gcc", "work", []string{"-fPIE", "-pie"}},
		"non-PIE": {"gcc", "work", []string{"-fPIE", "-no-pie"}},
		"dynsym":  {"gcc", "work", []string{"-fPIE", "-pie", "-s", "-rdynamic"}},
		"C++":     {"g++", "audio::Mixer::mix", []string{"-fPIE", "-pie"}},
	} {
		t.Run(name, func(t *testing.T) {
			n, child := newNamer(t, ""), start(t, build(t, c.compiler, c.flags...))
			wantName(t, n, child.pid, child.own, c.want)
			if name != "non-PIE" { // there the address may be a stub's
				wantName(t, n, child.pid, child.write, "write")
			}
			if n.Locate(child.pid, child.jit) != (Place{}) {
				t.Error("anonymous code has a place")
			}
		})
	}
}

func TestAStrippedProgramGivesTheLinkedAddress(t *testing.T) {
	for _, flag := range []string{"-pie", "-no-pie"} {
		symbols := testenv.Must(testenv.Must(elf.NewFile(bytes.NewReader(testenv.Must(os.ReadFile(build(t, "gcc", "-fPIE", flag)))))).Symbols())
		work := symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "work" })]
		child := start(t, build(t, "gcc", "-fPIE", flag, "-s"))
		wantName(t, newNamer(t, ""), child.pid, child.own, fmt.Sprintf("a program+%#x", work.Value))
	}
}

func TestAProcessThatExitedAfterTrack(t *testing.T) {
	path := build(t, "gcc")
	n, child := newNamer(t, ""), start(t, path)
	n.Track(child.pid)
	child.stop()
	testenv.Check(t, os.Remove(path))
	n.now = func() time.Time { return time.Now().Add(time.Hour) }
	wantName(t, n, child.pid, child.own, "work")
	n.Forget(child.pid)
	wantName(t, n, child.pid, child.own, "")
}

func TestDamagedFiles(t *testing.T) {
	whole := testenv.Must(os.ReadFile(build(t, "gcc")))
	read := func(data []byte) {
		var table table
		table.read(bytes.NewReader(data))
		for _, s := range table.symbols {
			name := table.function(s.start)
			if !utf8.ValidString(name) || len(name) > maxName {
				t.Fatalf("got the name %q", name)
			}
		}
	}
	for i := 0; i < len(whole); i += len(whole)/2000 | 1 {
		read(whole[:i])
		whole[i] ^= 1 << (i % 8)
		read(whole)
		whole[i] ^= 1 << (i % 8)
	}
}
