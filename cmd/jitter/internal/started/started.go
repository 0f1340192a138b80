// Package started runs the command of jitter watch as it would run alone: with this process's streams, process group and signals.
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

// signalExitBase is what shells and many programs add to the number of the signal that ends them, to make an exit code.
const signalExitBase = 128

// A Command is a program that is started once. This package forwards signals to the program, but never kills it.
type Command struct {
	cmd *exec.Cmd

	mu         sync.Mutex
	state      *os.ProcessState // nil until it has exited
	endSignals []syscall.Signal // each SIGINT and SIGTERM that this process has received
}

// Prepare looks up the program of the command line words, and does not yet start it.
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

// Start starts the command, and from then on forwards signals to it. It calls end when the command has exited, or at the
// second SIGINT or SIGTERM. In that case a command that has ignored the first signal is left running.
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
		_ = c.cmd.Wait() // ProcessState says all that the error would
		c.mu.Lock()
		c.state = c.cmd.ProcessState
		c.mu.Unlock()
		end()
	}()
	go c.forwardSignals(signals, end)
	return nil
}

func (c *Command) forwardSignals(signals <-chan os.Signal, end func()) {
	// These count SIGINTs and SIGTERMs.
	const (
		detachAt = 2
		exitAt   = 4 // for when the report blocks, because nobody reads it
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

// Outcome returns a remark if the command is still running, or a failure if the command has failed. Each is a sentence. The
// command has not failed if it ended on a SIGINT or SIGTERM that this process also received. It has failed if it exited, without
// such a signal, while a process in watched is still running.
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
