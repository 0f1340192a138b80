// Jitter measures how late this machine wakes a thread, and whether that passes.
// Run jitter --help for its flags.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/takt/takt/cmd/jitter/internal/load"
	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker/isolate"
)

// Exit codes. Go itself exits with 2 on a crash.
const (
	exitOK    = 0
	exitError = 1 // an error, or an incomplete run with limits
	exitFail  = 3 // a limit was broken

	exitLockMemory = 255 // only for jitter cyclictest: memory could not be locked
)

// An env holds a command's arguments and output streams, so that tests and [describeCommands] can supply their own.
type env struct {
	args           []string // the whole command line
	stdout, stderr io.Writer
	// handlesOwnSignals is true if main has not called leaveRealTime and handleSignals, and leaves that to the subcommand.
	handlesOwnSignals bool
	// inspect, if set, is called before parsing with the command's flags and its maximum number of positional arguments.
	inspect func(f flags, maxArgs int)
}

func main() {
	isolate.Main()
	if load.IsChild(os.Args) {
		if err := load.Serve(os.Args[1]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(exitError)
		}
		os.Exit(exitOK)
	}
	// A watched command inherits this process's policy and signal dispositions, so jitter watch sets those up itself.
	isWatch := len(os.Args) > 1 && os.Args[1] == "watch"
	ctx := context.Background()
	if !isWatch {
		leaveRealTime()
		ctx = handleSignals()
	}
	// The heap is mostly histograms and ring buffers, which live to the end and hold no pointers. So frequent collections are cheap,
	// whereas letting the heap double would waste much memory.
	debug.SetGCPercent(20)
	os.Exit(run(ctx, env{args: os.Args, stdout: os.Stdout, stderr: os.Stderr, handlesOwnSignals: isWatch}))
}

// leaveRealTime re-executes the program under SCHED_OTHER if it was started with a real-time policy, as by chrt. Go's runtime can
// spin for ever when all its threads are real-time. The sampling threads get their priority from the flags instead.
func leaveRealTime() {
	if s, err := rt.ReadSettings(); err != nil || !s.Policy.RealTime() {
		return
	}
	self, errSelf := os.Executable()
	if _, err := rt.LockThread(rt.Config{Policy: rt.Other, Slice: -1}); err == nil && errSelf == nil {
		_ = syscall.Exec(self, os.Args, os.Environ()) // if Exec fails, later checks refuse whatever is unsafe
	}
}

// run runs the command that e.args selects, prints any error, and returns the exit code.
func run(ctx context.Context, e env) int {
	command, args := chooseCommand(e.args)
	code, err := command(ctx, e, args)
	if errors.Is(err, pflag.ErrHelp) {
		return exitOK
	}
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			_, _ = fmt.Fprintln(e.stderr, "jitter:", term.Plain(line))
		}
		if code != exitLockMemory {
			return exitError
		}
	}
	return code
}

// exitCode returns the exit code for the verdict v. An incomplete run is an error only if it had limits.
func exitCode(v jitter.Verdict, hasLimits bool) int {
	switch {
	case v == jitter.Fail:
		return exitFail
	case v == jitter.Incomplete && hasLimits:
		return exitError
	}
	return exitOK
}
