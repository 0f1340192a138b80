package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/profile"
	"github.com/takt/takt/cmd/jitter/internal/started"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/ticker"
)

const watchAbout = `Usage: jitter watch [flags] -- COMMAND [ARGUMENT...]
       jitter watch [flags] --pid PID

Measures each thread of a program: how late it wakes, how long its cycles take,
and why. The program is not changed, and never stopped. It needs root.
Limits judge its real-time threads or, if it has none, all that cycle.

A command keeps its standard streams, so its report goes to standard error.`

const watchExamples = `Examples:
  sudo jitter watch --limit max=200us -- ./servo --rate 5000
  sudo jitter watch --pid 4711 --duration 1m --html servo.html
  sudo jitter watch --pid $(pidof pipewire) --thread data-loop.0
  sudo jitter watch --period 1ms --limit missed=0 -- ./fieldbus

Exit codes: 0 pass, or no limits; 1 an error, a command that failed, or
incomplete with limits; 3 fail.`

// watchTable declares the settings of jitter watch, as [settings.table] does for a measurement.
func (s *settings) watchTable() []setting {
	addThread := func(name string) error {
		s.Threads = append(s.Threads, name)
		return nil
	}
	return []setting{
		{"pid", parsedValue(&s.PID, parsePID, profile.Number), "watch the running process with this `number`, and its children"},
		{"thread", repeatedValue(addThread), "judge only the threads with this `name` or number, repeatable (default: real-time, or all)"},
		{"period", repeatedValue(s.addPeriod), "`time` or rate to keep: 1ms for all judged threads, servo=1kHz for one; repeatable"},
		{"duration", durationValue(&s.Duration), "`time` to watch: 10s, 12h, 2d (default: until the program exits, or Ctrl-C)"},
		limitSetting(&s.Limits),
		{"trace", wordValue(&s.Trace, "on", "stacks"), "`level` of kernel tracing: on or stacks (default on)"},
		s.labelSetting(),
		verboseSetting(&s.verbose),
	}
}

// addPeriod parses one --period flag: "RATE" for all judged threads, or "THREAD=RATE" for one.
func (s *settings) addPeriod(text string) error {
	equals := strings.LastIndex(text, "=")
	rate, err := ticker.ParseRate(strings.TrimSpace(text[equals+1:]))
	if equals < 0 {
		s.Rate = rate
		return err
	}
	if s.Rates == nil {
		s.Rates = map[string]ticker.Rate{}
	}
	s.Rates[strings.TrimSpace(text[:equals])] = rate
	return err
}

func parsePID(text string) (int, error) {
	pid, err := strconv.ParseInt(text, 10, 32)
	if err != nil || pid <= 0 {
		return 0, fmt.Errorf("%q is not the number of one process", text)
	}
	return int(pid), nil
}

func runWatch(ctx context.Context, e env, args []string) (int, error) {
	s := &settings{Config: jitter.Config{Method: jitter.Watch}, labels: map[string]string{}}
	f := newFlags("jitter watch", watchAbout, watchExamples)
	f.SetInterspersed(false) // flags after the watched command's name belong to that command
	f.define(s.watchTable()...)
	out := newOutputs(f, formatNames()...)
	out.saveJSONOnFailure = true
	if err := f.parse(e, args, math.MaxInt); err != nil {
		return exitError, err
	}
	out.verbose = s.verbose
	s.Stream = f.Changed("samples")
	switch {
	case f.NArg() > 0 && s.PID != 0:
		return exitError, errors.New("give either a command or --pid, not both")
	case f.NArg() > 0:
		return s.watchCommand(ctx, e, out, f.Args())
	case s.PID == 0:
		return exitError, errors.New("watch needs a command, or --pid; see jitter watch --help")
	}
	if e.handlesOwnSignals {
		leaveRealTime()
		ctx = handleSignals()
	}
	if err := errors.Join(s.Validate(), out.open(ctx, e)); err != nil {
		return exitError, err
	}
	run, err := jitter.Start(ctx, s.Config)
	if err != nil {
		return exitError, err
	}
	result, err := s.superviseRun(run, e, out, out.text, reduceGCFrequency)
	return s.writeResult(result, e, out, err)
}

// watchCommand runs and watches the command line words, and returns jitter's exit code. It begins to watch this process's children
// first, and only then starts the command as a child. So the watch sees the command's first wait without having to pause the
// command.
func (s *settings) watchCommand(ctx context.Context, e env, out *outputs, words []string) (int, error) {
	command, err := started.Prepare(words)
	if err != nil {
		return exitError, err
	}
	s.PID = os.Getpid()
	inputs := slices.DeleteFunc(command.Words(), isNotRegularFile)
	if err := errors.Join(s.Validate(), out.open(ctx, e, inputs...)); err != nil {
		return exitError, err
	}
	out.text = e.stderr
	ctx, end := context.WithCancel(ctx)
	defer end()
	run, err := jitter.Start(ctx, s.Config)
	if err != nil {
		return exitError, err
	}
	if err := command.Start(end); err != nil {
		end()
		_, errRun := run.Wait()
		return exitError, errors.Join(err, errRun)
	}
	var remark, failure string
	// A live view would draw over the command's output. Wrapping stderr hides that it is a terminal, so progress is logged in lines.
	asLog := e
	asLog.stderr = struct{ io.Writer }{e.stderr}
	result, err := s.superviseRun(run, asLog, out, io.Discard, func() {
		reduceGCFrequency()
		remark, failure = command.Outcome(run.Progress().Program.Running)
		if failure != "" {
			run.Invalidate(failure)
		}
	})
	if remark != "" {
		result.Notes = append(result.Notes, remark)
	}
	code, err := s.writeResult(result, e, out, err)
	if failure != "" && code == exitOK {
		code = exitError
	}
	return code, err
}

func isNotRegularFile(name string) bool {
	info, err := os.Stat(name)
	return err != nil || !info.Mode().IsRegular()
}
