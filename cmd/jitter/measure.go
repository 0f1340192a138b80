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

// Variables, so that tests need not wait this long.
var checkpointEvery, heartbeatEvery = 10 * time.Second, time.Minute

func measure(ctx context.Context, e env, args []string) (int, error) {
	s := newSettings(10 * time.Second)
	f := newFlags("jitter", measureAbout+commandList(), measureExamples)
	s.profileFlag(f)
	out := s.measureFlags(f)
	out.unrepeatable = true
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
		return exitError, errors.Join(err, s.running.Stop())
	}
	s.running.Monitor(run.Invalidate)
	var errLoad error
	result, err := s.attend(run, e, out, out.text, func() { errLoad = s.running.Stop() })
	allowExit()
	return s.conclude(result, e, out, errors.Join(errLoad, err))
}

// attend shows a run's progress on screen, and writes the files that grow with it. It calls ended as soon as the run is over.
func (s *settings) attend(run *jitter.Run, e env, out *outputs, screen io.Writer, ended func()) (*jitter.Result, error) {
	news := newNotices()
	samples := writeSamples(run, s.Rate, out.files["samples"], news)

	// The display can be held up by its reader, so neither the load's end nor the files wait for it.
	out.display.Go(func() { follow(run, s.Duration, news, screen, e.stderr) })
	out.checkpoint(run.Done(), news, func() *jitter.Result { return s.describe(samples.noteBacklog(run.Snapshot()), e) })
	<-run.Done()
	ended()
	result, err := run.Wait()
	return result, errors.Join(err, samples.finish(result))
}

// conclude writes the result, whatever errors there have been.
func (s *settings) conclude(result *jitter.Result, e env, out *outputs, err error) (int, error) {
	return exitCode(result.Verdict, len(s.Limits) > 0), errors.Join(err, out.write(out.resultRenderers(s.describe(result, e))))
}

// follow shows the progress of a run of the given length, and returns when it has ended.
func follow(run *jitter.Run, total time.Duration, news notices, out, log io.Writer) {
	progress := term.Progress{
		Frame:   func() string { return report.Frame(run.Progress(), total) },
		Line:    func() string { return report.Heartbeat(run.Progress(), total) },
		Done:    run.Done(),
		Notices: news,
	}
	progress.Follow(out, log, heartbeatEvery)
}
