package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/report"
	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

const measureAbout = `Usage: jitter [flags]
       jitter COMMAND [flags]

Measures how late this machine wakes a thread, whether that passes, and why not.
A default that the kernel refuses falls back, and the report says so; a flag
that it refuses is an error.

Commands:`

const measureExamples = `Examples:
  jitter --period 50us
  sudo jitter --profile quick
  sudo jitter --period 50us --cpus 1 --spin auto
  sudo jitter --method poll --limit max=20us --limit hardware.max=10us
  sudo jitter --duration 12h --load all --limit max=100us --json run.json

Exit codes: 0 pass, or no limits; 1 an error, or incomplete with limits; 3 fail.`

// checkpointEvery is the interval at which the result so far is saved, and heartbeatEvery is the interval between progress lines in
// a log. They are variables so that tests can shorten them.
var checkpointEvery, heartbeatEvery = 10 * time.Second, time.Minute

// measure is the default command. It runs one measurement, and writes the report and the output files.
func measure(ctx context.Context, e env, args []string) (int, error) {
	s := newSettings(10 * time.Second)
	f := newFlags("jitter", measureAbout+commandList(), measureExamples)
	s.profileFlag(f)
	out := s.measureFlags(f)
	out.saveJSONOnFailure = true
	version := f.Bool("version", false, "print the version")
	if err := f.parse(e, args, 0); err != nil {
		return exitError, err
	}
	if *version {
		_, err := fmt.Fprintf(e.stdout, "jitter %s %s %s/%s\n", jitter.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		return exitOK, err
	}
	if err := s.applyProfile(f); err != nil {
		return exitError, err
	}
	if err := s.fitToMethod(f); err != nil {
		return exitError, err
	}
	out.verbose = s.verbose
	s.Stream = f.Changed("samples")
	if err := s.Validate(); err != nil {
		return exitError, err
	}
	if err := out.open(ctx, e, s.inputs()...); err != nil {
		return exitError, err
	}
	allowExit := postponeExit()
	defer allowExit()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := s.startLoad(ctx, cancel); err != nil {
		return exitError, err
	}
	s.RetainHeap = true
	run, err := jitter.Start(ctx, s.Config)
	if err != nil {
		return exitError, errors.Join(err, s.runningLoad.Stop())
	}
	s.runningLoad.Monitor(run.Invalidate)
	var errLoad error
	result, err := s.superviseRun(run, e, out, out.text, func() { errLoad = s.runningLoad.Stop() })
	allowExit()
	return s.writeResult(result, e, out, errors.Join(errLoad, err))
}

// superviseRun shows the progress of run, and writes its samples and checkpoints. The live view goes to screen if that is a
// terminal. superviseRun calls onEnd as soon as the run is over, and then returns the result.
func (s *settings) superviseRun(run *jitter.Run, e env, out *outputs, screen io.Writer, onEnd func()) (*jitter.Result, error) {
	notices := newNoticeQueue()
	samples := writeSamples(run, s.Rate, out.files["samples"], notices)

	// The display can block on a terminal or pipe. In its own goroutine, it cannot delay stopping the load or writing the files.
	out.display.Go(func() { showProgress(run, s.Duration, notices, screen, e.stderr) })
	out.writeCheckpoints(run.Done(), notices, func() *jitter.Result { return s.annotate(samples.noteBacklog(run.Snapshot()), e) })
	<-run.Done()
	onEnd()
	result, err := run.Wait()
	return result, errors.Join(err, samples.finish(result))
}

// writeResult writes the report and the files for result, even if the run ended with the error err. It returns the exit code, and
// err joined with any error in writing.
func (s *settings) writeResult(result *jitter.Result, e env, out *outputs, err error) (int, error) {
	return exitCode(result.Verdict, len(s.Limits) > 0), errors.Join(err, out.write(out.resultRenderers(s.annotate(result, e))))
}

// showProgress shows the progress of run until it ends. total is the run's planned duration, or 0 if it has none. out and log are
// as for [term.Progress.Follow].
func showProgress(run *jitter.Run, total time.Duration, notices noticeQueue, out, log io.Writer) {
	progress := term.Progress{
		Frame:   func() string { return report.Frame(run.Progress(), total) },
		Line:    func() string { return report.Heartbeat(run.Progress(), total) },
		Done:    run.Done(),
		Notices: notices,
	}
	progress.Follow(out, log, heartbeatEvery)
}
