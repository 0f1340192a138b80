package load

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/rt"
)

// childName is a child's argv[0], and its one argument is the load.
const childName = "takt-load"

// Start starts the loads on cpus, or on the inherited CPUs for none, and returns
// once they are running. If one ends early it calls died. stop ends them all, waits
// for that, and returns the error of any that had ended early.
func Start(ctx context.Context, loads []string, cpus rt.CPUSet, died func()) (stop func() error, err error) {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // for the orphans of a child that is killed
	ctx, cancel := context.WithCancel(ctx)
	var children sync.WaitGroup
	errs := make([]error, len(loads))
	stop = func() error {
		cancel()
		children.Wait()
		if errors.Join(errs...) != nil {
			killAll(func(p process) bool { return p.parent == os.Getpid() })
		}
		return errors.Join(errs...)
	}
	for i, load := range loads {
		wait, err := startChild(ctx, load, cpus)
		if err != nil {
			return nil, errors.Join(err, stop())
		}
		children.Go(func() {
			if errs[i] = wait(); errs[i] != nil {
				died()
			}
		})
	}
	return stop, nil
}

func startChild(ctx context.Context, load string, cpus rt.CPUSet) (wait func() error, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	// Its own session keeps the terminal's signals, which are for the run, away from it.
	cmd := &exec.Cmd{Path: self, Args: []string{childName, load}, Stderr: &stderr, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	lifeline, errIn := cmd.StdinPipe()
	stdout, errOut := cmd.StdoutPipe()
	// The child inherits this thread's settings: an ordinary policy, and the usual slack.
	undo, err := rt.LockThread(rt.Config{Policy: rt.Other, CPUs: cpus, Slack: 50 * time.Microsecond, Slice: -1})
	if err = errors.Join(errIn, errOut, err); err == nil {
		err = errors.Join(cmd.Start(), undo())
	}
	if err != nil {
		return nil, fmt.Errorf("load %q: %w", load, err)
	}
	context.AfterFunc(ctx, func() { _ = lifeline.Close() })
	// When it is running it prints a line: the directory that it will remove, if any.
	line, errReady := bufio.NewReader(stdout).ReadString('\n')
	wait = func() error {
		err := cmd.Wait()
		early := ctx.Err() == nil
		if !cmd.ProcessState.Exited() { // killed, and so could not clean up
			killAll(func(p process) bool { return p.session == cmd.Process.Pid })
			if dir, _ := strconv.Unquote(strings.TrimSpace(line)); dir != "" {
				_ = os.RemoveAll(dir)
			}
		}
		if err == nil && !early {
			return nil
		}
		if why := bytes.TrimSpace(stderr.Bytes()); len(why) > 0 {
			err = errors.New(string(why))
		}
		return fmt.Errorf("the load %q ended early: %w", load, err)
	}
	if errReady != nil {
		return nil, errors.Join(wait(), ctx.Err())
	}
	return wait, nil
}
