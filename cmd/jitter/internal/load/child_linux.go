package load

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// IsChild reports whether a process with the command line args was started by [Start].
func IsChild(args []string) bool { return len(args) == 2 && args[0] == childName }

// Serve is the main function of a child that [Start] started. It runs load, which is a built-in kind or a shell command.
// It returns nil when the parent has closed the child's standard input.
func Serve(load string) error {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	go func() {
		got := <-signals
		time.Sleep(100 * time.Millisecond) // a service manager signals the parent too; let the parent stop this child first
		cancel(fmt.Errorf("signal: %v", got))
	}()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel(nil)
	}()
	_ = os.WriteFile("/proc/self/comm", []byte(childName), 0)
	_ = unix.Setpriority(unix.PRIO_PGRP, 0, 0) // reset the inherited nice value to 0, if that is permitted
	if work, ok := workerFuncs[load]; ok {
		readyMessage{Workers: startWorkers(load, work, cancel)}.send()
		<-ctx.Done()
	} else if err := supervise(ctx, load); err != nil {
		return err
	}
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// A readyMessage is what a child sends to its parent once the load is running.
type readyMessage struct {
	Dir     string      // a command's TMPDIR, which the child will remove
	Workers map[int]int // for a built-in load, the CPU of each worker by thread ID
}

func (m readyMessage) send() { _ = gob.NewEncoder(os.Stdout).Encode(m) }

const (
	startupTime = 200 * time.Millisecond // how long to wait for a mistyped command to fail
	cleanupTime = 2 * time.Second        // how long to wait for a command to end after SIGTERM
)

// supervise runs the shell command until ctx ends, then kills its processes and removes its temporary files. It returns an error if
// the command ends first.
func supervise(ctx context.Context, command string) error {
	// Orphans become this process's children, so that even a daemon is found and killed.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", childName+"-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.Env = append(os.Environ(), "TMPDIR="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer endDescendants(cmd.Process.Pid)
	lastStderrLine := make(chan string, 1)
	exited := make(chan syscall.WaitStatus, 1)
	go func() { lastStderrLine <- lastLine(stderr) }()
	go reap(cmd.Process.Pid, exited)
	startup := time.After(startupTime)
	for {
		select {
		case <-startup:
			readyMessage{Dir: dir}.send()
		case <-ctx.Done():
			return nil
		case status := <-exited:
			// A descendant may hold the pipe open.
			time.AfterFunc(100*time.Millisecond, func() { _ = stderr.Close() })
			return exitError(status, lastStderrLine)
		}
	}
}

// reap waits for every child that ends, including adopted orphans. When the pid shell ends, its status goes to exited.
func reap(shell int, exited chan<- syscall.WaitStatus) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
		if pid == shell {
			exited <- status
			shell = 0
		}
	}
}

func exitError(status syscall.WaitStatus, lastStderrLine <-chan string) error {
	why := fmt.Sprint("exit status ", status.ExitStatus())
	if status.Signaled() {
		why = fmt.Sprint("signal: ", status.Signal())
	} else if status.ExitStatus() == 0 {
		return errors.New("it exited, but must last as long as the run")
	}
	line := <-lastStderrLine
	if line != "" {
		why += ": " + line
	}
	return errors.New(why)
}

// lastLine reads r to its end, and returns the last line.
func lastLine(r io.Reader) string {
	var last tailWriter
	_, _ = io.Copy(&last, r)
	text := strings.TrimSpace(string(last))
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// A tailWriter keeps the last 500 bytes written to it.
type tailWriter []byte

func (t *tailWriter) Write(b []byte) (int, error) {
	*t = append(*t, b...)
	*t = (*t)[max(len(*t)-500, 0):]
	return len(b), nil
}

// endDescendants sends SIGTERM to the process group, waits up to cleanupTime for it to exit, and then kills every remaining
// descendant of this process.
func endDescendants(group int) {
	_ = syscall.Kill(-group, syscall.SIGTERM)
	_ = syscall.Kill(-group, syscall.SIGCONT)
	deadline := time.Now().Add(cleanupTime)
	for syscall.Kill(-group, 0) == nil && time.Now().Before(deadline) {
		time.Sleep(5 * time.Millisecond)
	}
	descendants := processTree{isRoot: func(t taskStat) bool { return t.parent == os.Getpid() }}
	descendants.kill()
}
