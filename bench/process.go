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
	timeout      time.Duration // how long the child may run before its process group is killed
	inherit      *os.File      // a file that the child gets as inheritedFD, or nil
	unprivileged bool          // whether to run the child as the user nobody, if this process is root
}

// under returns c wrapped in another program, such as taskset. The command line is path, then args, then c's command line.
func (c command) under(path string, args ...string) command {
	c.args = slices.Concat(args, []string{c.path}, c.args)
	c.path = path
	return c
}

// A process is a started command. The fields after done are valid once done is closed.
type process struct {
	pid  int
	done chan struct{} // closed when the child has exited

	stdout  bytes.Buffer
	cpu     time.Duration // the child's user and system CPU time; 0 if it failed
	elapsed time.Duration // the time from the child's start to its exit; 0 if it failed
	err     error         // why the child failed, with its standard error; nil on success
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
		setProcessAttrs(cmd, c.unprivileged)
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

// run starts c and waits for it to exit. It returns the process even if the child failed, but nil if the child could not be started.
func (c command) run(ctx context.Context) (*process, error) {
	p, err := c.start(ctx)
	if err != nil {
		return nil, err
	}
	<-p.done
	return p, p.err
}

// runForCPU runs c, which works for d. It returns the finished process, and the fraction of a CPU that the work used. That fraction
// leaves out the cost of starting and reporting, because cyclictest spends much of a short run's CPU time on printing its histogram.
// To find that cost, runForCPU first runs baseline, which is the same command with almost no work.
func (c command) runForCPU(ctx context.Context, baseline command, d time.Duration) (*process, float64, error) {
	// Starting costs more just after another run. This extra run makes both of the measured runs below follow one.
	if _, err := baseline.run(ctx); err != nil {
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
