package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

// grace is how long a child may outlast its work before it is killed.
const grace = 20 * time.Second

// inheritedFD is the descriptor under which a child finds the file that it inherits.
const inheritedFD = 3

// A command describes a child process.
type command struct {
	path         string
	args         []string
	timeout      time.Duration // after this the child's process group is killed
	inherit      *os.File      // may be nil
	unprivileged bool
}

// under returns a command that runs the program path with args, followed by c.
func (c command) under(path string, args ...string) command {
	c.args = slices.Concat(args, []string{c.path}, c.args)
	c.path = path
	return c
}

// A process is a started command. Its other fields are valid once done is closed.
type process struct {
	pid  int
	done chan struct{}

	stdout  bytes.Buffer
	cpu     time.Duration // user and system, from its rusage
	elapsed time.Duration
	err     error
}

// start starts c. The child is killed when ctx ends, at its timeout, and if
// this process dies.
func (c command) start(ctx context.Context) (*process, error) {
	p := &process{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(p.done)
		// The parent-death signal is tied to the thread that forked.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("killed after %v", c.timeout))
		defer cancel()

		var stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, c.path, c.args...)
		cmd.Stdout = &p.stdout
		cmd.Stderr = &stderr
		if c.inherit != nil {
			cmd.ExtraFiles = []*os.File{c.inherit}
		}
		cmd.WaitDelay = time.Second
		confine(cmd, c.unprivileged)
		begin := time.Now()
		if err := cmd.Start(); err != nil {
			started <- err
			return
		}
		p.pid = cmd.Process.Pid
		started <- nil

		if err := cmd.Wait(); err != nil {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			p.err = fmt.Errorf("%s: %w\n%s", filepath.Base(c.path), err, bytes.TrimSpace(stderr.Bytes()))
			return
		}
		p.elapsed = time.Since(begin)
		p.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// run runs c to its end.
func (c command) run(ctx context.Context) (*process, error) {
	p, err := c.start(ctx)
	if err != nil {
		return nil, err
	}
	<-p.done
	return p, p.err
}

// runForCPU runs c, which works for d, and returns the share of a CPU that the work took. It leaves out the cost of starting and reporting,
// because cyclictest spends much of a short run's CPU time on printing its histogram. To find that cost it first runs baseline, which is
// the same command with almost no work.
func (c command) runForCPU(ctx context.Context, baseline command, d time.Duration) (*process, float64, error) {
	if _, err := baseline.run(ctx); err != nil { // a start costs more just after a run, so let both runs below follow another run
		return nil, 0, err
	}
	fixed, err := baseline.run(ctx)
	if err != nil {
		return nil, 0, err
	}
	p, err := c.run(ctx)
	if err != nil {
		return nil, 0, err
	}
	return p, max(0, p.cpu-fixed.cpu).Seconds() / d.Seconds(), nil
}
