package isolate_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker/isolate"
)

// programVariable names the user's program that the test binary is to be.
const programVariable = "ISOLATE_TEST_PROGRAM"

func init() {
	asProgram = func() {
		name := os.Getenv(programVariable)
		if name != "" {
			program(name)
			os.Exit(0)
		}
	}
}

func program(name string) {
	if name != "without Main" {
		isolate.Main()
	}
	switch name {
	case "descriptors":
		inherited := 0
		for _, fd := range testenv.Must(filepath.Glob("/proc/self/fd/*")) {
			target, _ := os.Readlink(fd)
			inherited += strings.Count(target, "memfd:takt")
		}
		fmt.Println("no job;", inherited, "inherited")
		return
	case "dying parent":
		dyingParent(os.Args[1], os.Args[2])
		return
	case "replaced":
		_ = os.Remove(os.Args[0])
		_ = os.WriteFile(os.Args[0], []byte("#!/bin/sh\nexit 9\n"), 0o700)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	p, err := echo.Start(ctx, isolate.Config{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println("started")
	last, _ := p.Receive(context.Background())
	fmt.Println(last, p.Wait())
}

// runProgram starts a program in a process group of its own, as a shell does, and returns its first line.
// rest returns the others, once both the program and its job are gone.
func runProgram(t *testing.T, binary, name string) (pid int, first string, rest func() string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary)
	cmd.Env = append(os.Environ(), programVariable+"="+name, "GORACE=atexit_sleep_ms=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out := bufio.NewReader(testenv.Must(cmd.StdoutPipe()))
	testenv.Check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd.Process.Pid, testenv.Must(out.ReadString('\n')), func() string { return string(testenv.Must(io.ReadAll(out))) }
}

func TestForgettingMain(t *testing.T) {
	_, first, rest := runProgram(t, "/proc/self/exe", "without Main")
	more := rest()
	if !strings.Contains(first, "isolate.Main was not called") || more != "" {
		t.Errorf("it printed %q and %q", first, more)
	}
}

// An init function of a job may start a process before this package can hide the marker.
func TestAnInheritedMarkerMakesNoJob(t *testing.T) {
	t.Setenv("TAKT_ISOLATE", fmt.Sprintf("%d,0", os.Getppid()))
	_, first, _ := runProgram(t, "/proc/self/exe", "descriptors")
	if !strings.HasPrefix(first, "no job") {
		t.Errorf("it printed %q", first)
	}
}

func TestCtrlC(t *testing.T) {
	pid, _, rest := runProgram(t, "/proc/self/exe", "plain")
	testenv.Check(t, syscall.Kill(-pid, syscall.SIGINT))
	got := rest()
	if got != "-1 context canceled\n" {
		t.Errorf("it printed %q", got)
	}
}

func TestAReplacedBinaryStartsItsOwnJob(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "program")
	testenv.Check(t, os.WriteFile(binary, testenv.Must(os.ReadFile("/proc/self/exe")), 0o700))
	_, first, _ := runProgram(t, binary, "replaced")
	if first != "started\n" {
		t.Errorf("it printed %q", first)
	}
}
