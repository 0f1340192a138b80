// Package started runs the command that jitter watch is given. The command behaves as if it had been run directly: it shares this
// process's standard streams and process group, and gets its signals.
package started

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

// signalExitBase plus a signal's number is the exit code of a shell, and of many programs, after that signal ends them.
const signalExitBase = 128

// A Command is a program that is started once. This package forwards signals to the program, but never kills it.
type Command struct {
	cmd *exec.Cmd

	mu         sync.Mutex
	state      *os.ProcessState // nil until the program has exited
	endSignals []syscall.Signal // each SIGINT and SIGTERM that this process has received
}

// Prepare returns a Command for the command line words. It looks the program up in PATH, but does not start it.
func Prepare(words []string) (*Command, error) {
	if own, err := rt.ReadSettings(); err == nil && own.Policy.RealTime() {
		return nil, errors.New("jitter must not run under a real-time policy; put chrt after the --, so that only the command does")
	}
	path, err := exec.LookPath(words[0])
	if err != nil && !errors.Is(err, exec.ErrDot) { // a shell also runs a program that PATH finds in the current directory
		return nil, fmt.Errorf("cannot start %s: %w", words[0], errors.Unwrap(err))
	}
	return &Command{cmd: &exec.Cmd{Path: path, Args: words, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}}, nil
}

// Words returns the command line, with the program's path in place of its name.
func (c *Command) Words() []string { return append([]string{c.cmd.Path}, c.cmd.Args[1:]...) }

// Start starts the command, and from then on forwards signals to it. It calls end when the command has exited, or when this process
// gets a second SIGINT or SIGTERM. In the second case the command may still be running, and is left alone.
func (c *Command) Start(end func()) error {
	signals := make(chan os.Signal, 2*len(forwardedSignals))
	for _, s := range forwardedSignals {
		if !signal.Ignored(s) { // an ignored signal, as under nohup, stays ignored so that the command inherits that
			signal.Notify(signals, s)
		}
	}
	// A closed pipe must not end this process before it has written its files. Ignoring SIGPIPE would make the command ignore it too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if err := c.cmd.Start(); err != nil {
		return fmt.Errorf("cannot start the command: %w", err)
	}
	go func() {
		_ = c.cmd.Wait() // ProcessState has all the information that the error would
		c.mu.Lock()
		c.state = c.cmd.ProcessState
		c.mu.Unlock()
		end()
	}()
	go c.forwardSignals(signals, end)
	return nil
}

func (c *Command) forwardSignals(signals <-chan os.Signal, end func()) {
	// The number of SIGINTs and SIGTERMs, counted together, at which each action is taken.
	const (
		detachAt = 2 // end the watch, without waiting for the command
		exitAt   = 4 // exit at once, in case the report is blocked on output that nobody reads
	)
	for s := range signals {
		number, _ := s.(syscall.Signal)
		c.mu.Lock()
		if number == syscall.SIGINT || number == syscall.SIGTERM {
			c.endSignals = append(c.endSignals, number)
		}
		requests := len(c.endSignals)
		c.mu.Unlock()
		if !cameFromTerminal(number, c.cmd.Process.Pid) {
			_ = c.cmd.Process.Signal(s) // it fails only if the command has exited
		}
		if requests >= exitAt {
			os.Exit(1)
		}
		if requests >= detachAt {
			end()
		}
	}
}

// Outcome says how the command ended. remark is a sentence if the command is still running, and failure is a sentence if it has
// failed; otherwise both are "". watched holds the PIDs that were running when the watch ended.
//
// The command has failed if it exited unsuccessfully, unless it ended on a SIGINT or SIGTERM that this process also received. It
// has also failed if a process in watched outlives it, and this process received no such signal.
func (c *Command) Outcome(watched []int) (remark, failure string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state == nil {
		return fmt.Sprintf("The command is still running, as process %d.", c.cmd.Process.Pid), ""
	}
	status, _ := c.state.Sys().(syscall.WaitStatus)
	endSignal := syscall.Signal(c.state.ExitCode() - signalExitBase)
	if status.Signaled() {
		endSignal = status.Signal()
	}
	running := slices.IndexFunc(watched, isRunning)
	switch {
	case !c.state.Success() && !slices.Contains(c.endSignals, endSignal):
		return "", fmt.Sprintf("The command failed, with %v.", c.state)
	case running >= 0 && len(c.endSignals) == 0:
		return "", fmt.Sprintf("The command has exited, but its process %d goes on. Make the command wait for it, or use --pid.",
			watched[running])
	}
	return "", ""
}

func isRunning(pid int) bool {
	p, ok := machine.Host.Process(pid)
	return ok && !p.Exited
}
