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

// childName is a child's argv[0], and its one argument is the load.
const childName = "takt-load"

// startTimeout is for a child that is frozen as it starts. A healthy one takes a fraction of a second.
const startTimeout = time.Minute

// A child is the parent's hold on one load.
type child struct {
	name     string
	cmd      *exec.Cmd
	start    int64 // as in task
	lifeline io.Closer
	dir      string // as in greeting
	watch    *watch
	reported bool // a disturbance of it

	stopped chan struct{} // closed if a signal has ever stopped it
	exited  chan struct{}
	err     error // why it exited
}

func startChild(ctx context.Context, name string, cpus rt.CPUSet, died func()) (*child, error) {
	c := &child{name: name, watch: &watch{}, stopped: make(chan struct{}), exited: make(chan struct{})}
	stdout, err := c.launch(cpus)
	if err != nil {
		return nil, fmt.Errorf("load %q: %w", name, err)
	}
	greeted := make(chan greeting, 1)
	go func() {
		var g greeting
		if gob.NewDecoder(stdout).Decode(&g) == nil {
			greeted <- g
		}
	}()
	select {
	case g := <-greeted:
		c.dir, c.watch = g.Dir, newWatch(c.cmd.Process.Pid, g.Workers)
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
		Setsid:    true,            // keeps the terminal's signals, which are for the run, away from it
		Pdeathsig: syscall.SIGCONT, // a stopped child would never see its standard input close
	}}
	lifeline, errIn := c.cmd.StdinPipe()
	stdout, errOut := c.cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	// The child inherits this thread's settings: an ordinary policy, and the usual slack.
	undo, err := rt.LockThread(rt.Config{Policy: rt.Other, CPUs: cpus, Slack: 50 * time.Microsecond, Slice: -1})
	if err == nil {
		err = errors.Join(c.cmd.Start(), undo())
	}
	if err != nil {
		_ = lifeline.Close()
		return nil, err
	}
	process, _ := readTask(procDir(c.cmd.Process.Pid))
	c.lifeline, c.start = lifeline, process.start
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

// stopsBeforeExit waits for a child to stop or to exit, without reaping it. No stop is too short to be seen.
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

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// check returns what has happened to the load, if anything has.
func (c *child) check() string {
	switch {
	case closed(c.exited):
		return c.earlyEnd()
	case closed(c.stopped):
		return "was stopped by a signal"
	}
	return c.watch.look()
}

// earlyEnd says why the child has exited.
func (c *child) earlyEnd() string { return "ended early: " + c.err.Error() }

// stop ends the child and its descendants. It returns an error if the load had ended by itself.
func (c *child) stop() error {
	early := closed(c.exited)
	_ = c.lifeline.Close()
	if _, ok := workers[c.name]; !ok {
		_ = c.cmd.Process.Signal(syscall.SIGCONT)
		if c.waitForExit(cleanupTime+killWait) && c.cmd.ProcessState.Exited() {
			early = early || !c.cmd.ProcessState.Success() // it may have been clearing up after its command
		} else {
			remains := family{claims: c.owns}
			remains.kill()
			_ = os.RemoveAll(c.dir)
		}
	}
	_ = c.cmd.Process.Kill()
	c.waitForExit(killWait)
	if early {
		return fmt.Errorf("the load %q %s", c.name, c.earlyEnd())
	}
	return nil
}

func (c *child) waitForExit(limit time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// owns reports whether a process is the load's, even if the child that held them together was killed.
// Being a child of this process proves nothing: a shell can leave it a tee.
func (c *child) owns(t task) bool {
	if t.start < c.start {
		return false
	}
	seen, ok := c.watch.threads[t.id]
	return t.session == c.cmd.Process.Pid || (ok && seen.start == t.start) || (c.dir != "" && hasVariable(t.id, "TMPDIR="+c.dir))
}
