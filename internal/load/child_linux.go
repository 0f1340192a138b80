package load

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// IsChild reports whether a program with these arguments was started by [Start].
func IsChild(args []string) bool { return len(args) == 2 && args[0] == childName }

// Serve is the life of such a child. It returns nil when its parent wants no more.
func Serve(load string) error {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	go func() {
		got := <-signals
		time.Sleep(100 * time.Millisecond) // a service manager signals the parent too, and then this is no failure
		cancel(fmt.Errorf("signal: %v", got))
	}()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel(nil)
	}()
	_ = os.WriteFile("/proc/self/comm", []byte(childName), 0)
	_ = unix.Setpriority(unix.PRIO_PGRP, 0, 0) // the nice value is not passed on either, if it may be left
	ready := func(dir string) { _, _ = fmt.Fprintln(os.Stdout, strconv.Quote(dir)) }
	if work, ok := workers[load]; ok {
		startWorkers(work, cancel)
		ready("")
		<-ctx.Done()
	} else if err := supervise(ctx, load, ready); err != nil {
		return err
	}
	if err := context.Cause(ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// supervise runs a command until ctx ends, then removes its processes and its temporary files.
func supervise(ctx context.Context, command string, ready func(dir string)) error {
	// Orphans become this process's children, so that not even a daemon gets away.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", childName+"-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var last tail
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), "TMPDIR="+dir), &last, 100*time.Millisecond
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer endDescendants(cmd.Process.Pid)
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	startup := time.After(200 * time.Millisecond) // for a mistyped command to fail
	for {
		select {
		case <-startup:
			ready(dir)
		case <-ctx.Done():
			return nil
		case err := <-done:
			if lines := strings.Split(string(bytes.TrimSpace(last)), "\n"); len(last) > 0 && err != nil {
				return fmt.Errorf("%w: %s", err, lines[len(lines)-1])
			}
			return cmp.Or(err, errors.New("it exited, but must last as long as the run"))
		}
	}
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(b []byte) (int, error) {
	*t = append(*t, b...)
	*t = (*t)[max(len(*t)-500, 0):]
	return len(b), nil
}

// endDescendants gives the command's group two seconds to clean up, then kills whatever is left.
func endDescendants(group int) {
	reap := func() {
		for pid := 1; pid > 0; {
			pid, _ = syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		}
	}
	_ = syscall.Kill(-group, syscall.SIGTERM)
	for end := time.Now().Add(2 * time.Second); syscall.Kill(-group, 0) == nil && time.Now().Before(end); reap() {
		time.Sleep(5 * time.Millisecond)
	}
	killAll(func(p process) bool { return p.parent == os.Getpid() || p.group == group })
	reap()
}
