package dropin

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/run"
	"github.com/takt/takt/internal/result"
)

// An OslatRun is one run of jitter oslat. Package run does the polling; an OslatRun prints the result in oslat's format.
type OslatRun struct {
	*rttests.OslatOptions
	Stdout, Stderr io.Writer

	report  *result.Result
	ending  result.Ending // how the run ended; Complete only if the figures cover the whole run
	origin  int64         // the lower edge of the first bucket, in ns; 0 without --bias
	cpus    []cpuStats
	failure error // the error that makes the exit code 1; nil if there is none
}

// Measure polls until ctx ends or the options end the run, and prints the results. If done is true, the JSON can be written even
// if err is not nil.
func (r *OslatRun) Measure(ctx context.Context) (done bool, err error) {
	affinity, err := machine.OwnAffinity()
	if err != nil {
		return false, err
	}
	config, err := r.config(affinity.Inherited, affinity.Allowed)
	if err != nil {
		return false, err
	}
	if r.TruncatedDuration != "" {
		r.warn(fmt.Sprintf("oslat reads only the first number and unit of %s, so the run lasts %v", r.TruncatedDuration, r.Duration))
	}
	config.TraceMark = config.TraceMark && r.canMarkTrace()
	mainCPU := affinity.Inherited[0]
	if len(config.OtherCPUs) > 0 {
		mainCPU = config.OtherCPUs[0]
		if r.MainCPU >= 0 && int64(mainCPU) != r.MainCPU {
			r.warn(fmt.Sprintf("CPU %d is polled, so the main thread runs on CPU %d", r.MainCPU, mainCPU))
		}
	}
	out := bufio.NewWriter(r.Stdout)
	r.printHeader(out, mainCPU, len(config.CPUs))
	if err := out.Flush(); err != nil {
		return false, err
	}
	poll, err := run.Start(ctx, config)
	if err != nil {
		return false, err
	}
	r.setResult(poll.Final(), poll.Wait())
	r.printResults(out)
	return true, errors.Join(r.failure, out.Flush())
}

func (r *OslatRun) warn(what string) { _, _ = fmt.Fprintln(r.Stderr, "WARN:", what) }

// canMarkTrace reports whether ftrace is on and this process may stop it. If not, it prints a warning; -T still ends the run.
func (r *OslatRun) canMarkTrace() bool {
	trace, err := machine.Host.OpenFtrace()
	if err == nil {
		err = trace.Close()
	}
	if err != nil {
		r.warn(fmt.Sprintf("-T will not mark or stop ftrace: %v", err))
	}
	return err == nil
}

// setResult counts the report's gaps in oslat's way, and sets r.ending and r.failure. err is the run's error.
func (r *OslatRun) setResult(report *result.Result, err error) {
	r.report = report
	r.count()
	for _, note := range report.Notes {
		r.warn(note)
	}
	r.ending = report.Ending
	if r.ending == result.Complete && result.Unmeasured(report) != nil { // as when a thread never got its CPU back
		r.ending = result.Disturbed
	}
	switch r.ending {
	case result.Complete:
	case result.Interrupted:
		r.warn(fmt.Sprintf("the run was interrupted after %v of %v", report.Duration.Duration().Round(time.Millisecond), r.Duration))
	case result.Broke:
		worst := slices.MaxFunc(r.cpus, func(a, b cpuStats) int { return cmp.Compare(a.max, b.max) })
		const text = "oslat: Trace threshold (%d us) triggered on cpu %d with %s us"
		err = errors.Join(err, fmt.Errorf(text, r.Threshold, worst.cpu, r.inMicros(worst.max)))
	default:
		err = errors.Join(err, errors.New("the run was disturbed, so its figures are incomplete"))
	}
	r.failure = err
}

// completed reports whether the run reached its end without an error.
func (r *OslatRun) completed() bool { return r.ending == result.Complete && r.failure == nil }
