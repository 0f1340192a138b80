package load

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/rt"
)

// childName is a child's argv[0]. The child's only argument is the load.
const childName = "takt-load"

// startTimeout bounds the wait for a child that is frozen as it starts. A healthy child starts in a fraction of a second.
const startTimeout = time.Minute

// A child is the parent's handle on the process that runs one load.
type child struct {
	name     string // the load: a built-in kind, or a shell command
	cmd      *exec.Cmd
	start    int64     // the process's start time, in clock ticks since boot
	stdin    io.Closer // closing this pipe tells the child to exit
	dir      string    // a command's TMPDIR; empty for a built-in load
	monitor  *monitor
	reported bool // a disturbance of this load has been reported

	stopped chan struct{} // closed if a signal has ever stopped the child
	exited  chan struct{} // closed once the child has been reaped
	err     error         // why the child exited; valid once exited is closed
}

func startChild(ctx context.Context, name string, cpus rt.CPUSet, died func()) (*child, error) {
	c := &child{name: name, monitor: &monitor{}, stopped: make(chan struct{}), exited: make(chan struct{})}
	stdout, err := c.launch(cpus)
	if err != nil {
		return nil, fmt.Errorf("load %q: %w", name, err)
	}
	ready := make(chan readyMessage, 1)
	go func() {
		var message readyMessage
		if gob.NewDecoder(stdout).Decode(&message) == nil {
			ready <- message
		}
	}()
	select {
	case message := <-ready:
		c.dir = message.Dir
		c.monitor = newMonitor(c.cmd.Process.Pid, message.Workers)
		go func() {
			<-c.exited
			died()
		}()
		return c, nil
	case <-c.exited:
		return nil, c.stop()
	case <-c.stopped:
		err = errors.New("it was stopped by a signal")
	case <-time.After(startTimeout):
		err = fmt.Errorf("no answer in %v", startTimeout)
	case <-ctx.Done():
		err = errors.New("interrupted")
	}
	return nil, errors.Join(fmt.Errorf("the load %q did not start: %w", name, err), c.stop())
}

// launch starts the process, and returns its standard output.
func (c *child) launch(cpus rt.CPUSet) (io.Reader, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	c.cmd = &exec.Cmd{Path: self, Args: []string{childName, c.name}, Stderr: &stderr, SysProcAttr: &syscall.SysProcAttr{
		Setsid:    true,            // the terminal's signals, such as SIGINT, must reach only the parent
		Pdeathsig: syscall.SIGCONT, // a stopped child would never see its standard input close
	}}
	stdin, errIn := c.cmd.StdinPipe()
	stdout, errOut := c.cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	// The child inherits this thread's settings: SCHED_OTHER, the affinity cpus, and Linux's default timer slack.
	undo, err := rt.LockThread(rt.Config{Policy: rt.Other, CPUs: cpus, Slack: 50 * time.Microsecond, Slice: -1})
	if err == nil {
		err = errors.Join(c.cmd.Start(), undo())
	}
	if err != nil {
		_ = stdin.Close()
		return nil, err
	}
	process, _ := readTaskStat(procDir(c.cmd.Process.Pid))
	c.stdin = stdin
	c.start = process.start
	go func() {
		defer close(c.exited)
		if stopsBeforeExit(c.cmd.Process.Pid) {
			close(c.stopped)
		}
		c.err = c.cmd.Wait()
		why := bytes.TrimSpace(stderr.Bytes())
		if len(why) > 0 || c.err == nil {
			c.err = errors.New(string(why))
		}
	}()
	return stdout, nil
}

// stopsBeforeExit waits for the child pid to stop or to exit, without reaping it, and reports whether it stopped. It also detects a
// stop that has already been continued, however brief.
func stopsBeforeExit(pid int) bool {
	const cldStopped, cldContinued = 5, 6 // values of si_code
	for {
		var info unix.Siginfo
		err := unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WSTOPPED|unix.WCONTINUED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return err == nil && (info.Code == cldStopped || info.Code == cldContinued)
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// check returns what has disturbed the load, or "" if nothing has.
func (c *child) check() string {
	switch {
	case isClosed(c.exited):
		return c.earlyEnd()
	case isClosed(c.stopped):
		return "was stopped by a signal"
	}
	return c.monitor.check()
}

// earlyEnd returns a phrase that says why the child exited. c.exited must be closed.
func (c *child) earlyEnd() string { return "ended early: " + c.err.Error() }

// stop ends the child and its descendants. It returns an error if the load had ended by itself.
func (c *child) stop() error {
	early := isClosed(c.exited)
	_ = c.stdin.Close()
	if _, ok := workerFuncs[c.name]; !ok {
		_ = c.cmd.Process.Signal(syscall.SIGCONT)
		if c.waitForExit(cleanupTime+killTimeout) && c.cmd.ProcessState.Exited() {
			early = early || !c.cmd.ProcessState.Success() // the command may have ended already, with the child still cleaning up
		} else {
			leftovers := processTree{isRoot: c.owns}
			leftovers.kill()
			_ = os.RemoveAll(c.dir)
		}
	}
	_ = c.cmd.Process.Kill()
	c.waitForExit(killTimeout)
	if early {
		return fmt.Errorf("the load %q %s", c.name, c.earlyEnd())
	}
	return nil
}

func (c *child) waitForExit(timeout time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(timeout):
		return false
	}
}

// owns reports whether the process t belongs to the load, even if the supervising child was killed. It is not enough that t is a
// child of this process: a shell can leave this process with an unrelated child, such as tee.
func (c *child) owns(t taskStat) bool {
	if t.start < c.start {
		return false
	}
	seen, ok := c.monitor.threads[t.id]
	return t.session == c.cmd.Process.Pid || (ok && seen.start == t.start) || (c.dir != "" && hasEnv(t.id, "TMPDIR="+c.dir))
}
