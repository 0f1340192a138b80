package dropin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

// An OslatRun is one poll. Package jitter makes it; an OslatRun shows it in oslat's way.
type OslatRun struct {
	*OslatOptions
	Stdout, Stderr io.Writer

	result  *jitter.Result
	cores   []core
	failure error // why the exit code is 1, if it is
}

// Measure polls until ctx ends or the options say so, and prints the results. If it
// returns done, the JSON can be written, whatever the error.
func (r *OslatRun) Measure(ctx context.Context) (done bool, err error) {
	inherited, errInherited := rt.InheritedCPUs()
	allowed, errAllowed := rt.AllowedCPUs()
	if err := errors.Join(errInherited, errAllowed); err != nil {
		return false, err
	}
	config, err := r.config(inherited, allowed)
	if err != nil {
		return false, err
	}
	mainCPU := inherited[0]
	if len(config.OtherCPUs) > 0 {
		mainCPU = config.OtherCPUs[0]
		if r.mainCPU >= 0 && int64(mainCPU) != r.mainCPU {
			r.warn(fmt.Sprintf("CPU %d is polled, so the main thread runs on CPU %d", r.mainCPU, mainCPU))
		}
	}
	out := bufio.NewWriter(r.Stdout)
	r.printBeginning(out, mainCPU, len(config.CPUs))
	if err := out.Flush(); err != nil {
		return false, err
	}
	result, err := jitter.Measure(ctx, config)
	if result == nil {
		return false, err
	}
	r.take(result, err)
	r.printEnd(out)
	return true, errors.Join(r.failure, out.Flush())
}

func (r *OslatRun) warn(what string) { _, _ = fmt.Fprintln(r.Stderr, "WARN:", what) }

// take counts a result in oslat's way, and settles whether the run failed.
func (r *OslatRun) take(result *jitter.Result, err error) {
	r.result = result
	r.cores = r.count(result.Threads)
	for _, note := range result.Notes {
		r.warn(note)
	}
	switch {
	case result.Ending == jitter.Broke:
		worst := r.cores[0]
		for _, c := range r.cores {
			if c.max > worst.max {
				worst = c
			}
		}
		err = errors.Join(err, fmt.Errorf("oslat: Trace threshold (%d us) triggered on cpu %d with %d us", r.threshold, worst.cpu, worst.max))
	case result.Ending == jitter.Interrupted:
		r.warn(fmt.Sprintf("the run was interrupted after %v of %v", result.Duration.Duration().Round(time.Millisecond), r.duration))
	case result.Ending != jitter.Complete || result.Verdict == jitter.Incomplete:
		err = errors.Join(err, errors.New("the run was disturbed, so its figures are incomplete"))
	}
	r.failure = err
}
