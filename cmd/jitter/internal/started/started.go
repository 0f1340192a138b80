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

// signalExit is what shells and many programs add to the number of the signal that ends them, to make an exit code.
const signalExit = 128

// A Command is a program that is started once, and never stopped.
type Command struct {
	cmd *exec.Cmd

	mu      sync.Mutex
	state   *os.ProcessState // nil until it has exited
	endings []syscall.Signal // the requests to end that this process has had
}

// Prepare finds the program, and does not yet start it.
func Prepare(words []string) (*Command, error) {
	if own, err := rt.ReadSettings(); err == nil && own.Policy.RealTime() {
		return nil, errors.New("jitter must not run under a real-time policy; put chrt after the --, so that only the command does")
	}
	path, err := exec.LookPath(words[0])
	if err != nil && !errors.Is(err, exec.ErrDot) { // a shell follows PATH there too
		return nil, fmt.Errorf("cannot start %s: %w", words[0], errors.Unwrap(err))
	}
	return &Command{cmd: &exec.Cmd{Path: path, Args: words, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}}, nil
}

// Words returns the command line, with the program's path in place of its name.
func (c *Command) Words() []string { return append([]string{c.cmd.Path}, c.cmd.Args[1:]...) }

// Start starts the command, and from then on passes signals to it. It calls end when the command has exited,
// or at the second request to end, which leaves a command that has not heeded the first.
func (c *Command) Start(end func()) error {
	signals := make(chan os.Signal, 2*len(passedOn))
	for _, s := range passedOn {
		if !signal.Ignored(s) { // as under nohup, and then the command inherits that
			signal.Notify(signals, s)
		}
	}
	// A closed pipe must not cost the files. To ignore the signal would make the command ignore it too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if err := c.cmd.Start(); err != nil {
		return fmt.Errorf("cannot start the command: %w", err)
	}
	go func() {
		_ = c.cmd.Wait() // the state has all that it could say
		c.mu.Lock()
		c.state = c.cmd.ProcessState
		c.mu.Unlock()
		end()
	}()
	go c.passOn(signals, end)
	return nil
}

func (c *Command) passOn(signals <-chan os.Signal, end func()) {
	const leaveAt, exitAt = 2, 4 // the last is for a report that nobody reads
	for s := range signals {
		number, _ := s.(syscall.Signal)
		c.mu.Lock()
		if number == syscall.SIGINT || number == syscall.SIGTERM {
			c.endings = append(c.endings, number)
		}
		requests := len(c.endings)
		c.mu.Unlock()
		if !cameFromTerminal(number, c.cmd.Process.Pid) {
			_ = c.cmd.Process.Signal(s) // it fails only if the command has exited
		}
		if requests >= exitAt {
			os.Exit(1)
		}
		if requests >= leaveAt {
			end()
		}
	}
}

// Outcome returns a sentence on a command that is still running, or on one that has failed.
// To end by an interrupt or a SIGTERM that this process got too is no failure. To leave behind one of the watched processes is.
func (c *Command) Outcome(watched []int) (remark, failure string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state == nil {
		return fmt.Sprintf("The command is still running, as process %d.", c.cmd.Process.Pid), ""
	}
	status, _ := c.state.Sys().(syscall.WaitStatus)
	by := syscall.Signal(c.state.ExitCode() - signalExit)
	if status.Signaled() {
		by = status.Signal()
	}
	left := slices.IndexFunc(watched, isRunning)
	switch {
	case !c.state.Success() && !slices.Contains(c.endings, by):
		return "", fmt.Sprintf("The command failed, with %v.", c.state)
	case left >= 0 && len(c.endings) == 0:
		return "", fmt.Sprintf("The command has exited, but its process %d goes on. Make the command wait for it, or use --pid.", watched[left])
	}
	return "", ""
}

func isRunning(pid int) bool {
	p, ok := machine.Host.Process(pid)
	return ok && !p.Exited
}
