package isolate_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

// motor writes its PID to its file once it is in the state that its argument names. Its Defer writes "safe".
var motor = isolate.Define("motor", func(c *child) error {
	state := c.Args[0]
	ready := sync.OnceFunc(func() { fmt.Fprintln(c.Files[0], os.Getpid()) })
	c.Defer(func() error {
		fmt.Fprintln(os.Stdout, "stopping") // nobody reads these
		fmt.Fprintln(os.Stderr, "stopping")
		fmt.Fprint(c.Files[0], "safe")
		if state == "stuck in Defer" {
			time.Sleep(time.Hour)
		}
		return nil
	})
	if state == "in setup" {
		parent := os.Getppid()
		ready()
		for os.Getppid() == parent {
			time.Sleep(time.Millisecond)
		}
	}
	return everyMillisecond(c, func(ticker.Tick) error {
		if state == "hung" {
			hangRuntime(c.Files[0])
		}
		ready()
		if state == "stuck in a callback" {
			time.Sleep(time.Hour)
		}
		return nil
	})
})

// hangRuntime makes the runtime wait for ever to stop the world.
func hangRuntime(report *os.File) {
	runtime.LockOSThread()
	var all unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &all, nil)
	fmt.Fprintln(report, os.Getpid())
	go func() {
		time.Sleep(20 * time.Millisecond)
		runtime.GC()
	}()
	_, _, _ = unix.RawSyscall6(unix.SYS_PPOLL, 0, 0, 0, 0, 0, 0) // for ever, and the runtime cannot interrupt it
}

// dyingParent is a program that starts a motor, and dies as it is told once its standard input ends.
func dyingParent(death, state string) {
	report := os.NewFile(3, "report")
	unix.CloseOnExec(3)
	go func() {
		_, _ = motor.Start(context.Background(), isolate.Config{Args: []string{state}, Files: []*os.File{report}})
	}()
	_, _ = io.Copy(io.Discard, os.Stdin)
	switch death {
	case "panic":
		panic("a bug")
	case "exit":
		os.Exit(3)
	case "exec":
		_ = syscall.Exec("/bin/sleep", []string{"sleep", "60"}, nil)
	case "hang-up":
		_ = syscall.Kill(0, syscall.SIGHUP)
		time.Sleep(time.Second) // under nohup the signal does nothing
	}
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
}

// runOrphanedJob lets a program die beside its motor, and returns what the motor wrote before its process ended.
func runOrphanedJob(t *testing.T, death, state string) (string, error) {
	report, theirs, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer report.Close()
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", death, state)
	cmd.Env = append(os.Environ(), programVariable+"=dying parent", "GORACE=atexit_sleep_ms=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.ExtraFiles = []*os.File{theirs}
	input := testenv.Must(cmd.StdinPipe())
	output := testenv.Must(cmd.StdoutPipe())
	cmd.Stderr = cmd.Stdout
	err = cmd.Start()
	theirs.Close()
	if err != nil {
		return "", err
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	_ = report.SetReadDeadline(time.Now().Add(time.Minute))
	lines := bufio.NewReader(report)
	var pid int
	if _, err := fmt.Fscanln(lines, &pid); err != nil {
		return "", err
	}
	switch state {
	case "stopped":
		_ = syscall.Kill(pid, syscall.SIGSTOP)
		time.Sleep(100 * time.Millisecond)
	case "hung":
		time.Sleep(100 * time.Millisecond)
	}
	output.Close()
	input.Close()
	_ = report.SetReadDeadline(time.Now().Add(20 * time.Second))
	rest, err := io.ReadAll(lines) // the pipe ends with both processes
	if err != nil {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	return strings.TrimSpace(string(rest)), err
}

func TestAJobEndsAfterItsParentHoweverThatDies(t *testing.T) {
	t.Parallel()
	var all sync.WaitGroup // several of these take 5 s, so they all run at once
	for _, c := range []struct{ death, state, want string }{
		{"kill", "running", "safe"},
		{"panic", "running", "safe"},
		{"exit", "running", "safe"},
		{"exec", "running", "safe"},
		{"hang-up", "running", "safe"},
		{"kill", "in setup", "safe"},
		{"kill", "stopped", "safe"},
		{"exec", "stopped", "safe"},
		{"kill", "stuck in Defer", "safe"},
		{"kill", "stuck in a callback", ""},
		{"kill", "hung", ""},
	} {
		if c.state == "hung" && !nosplit.Detached {
			continue
		}
		all.Go(func() {
			got, err := runOrphanedJob(t, c.death, c.state)
			if err != nil || got != c.want {
				t.Errorf("%s, with the job %s: it wrote %q, want %q; error: %v", c.death, c.state, got, c.want, err)
			}
		})
	}
	all.Wait()
}
