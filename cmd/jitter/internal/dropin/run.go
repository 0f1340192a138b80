package dropin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/run"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/undo"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// ErrLockMemory marks a failure to lock memory for -m. It is the only error for which cyclictest exits with 255.
var ErrLockMemory = errors.New("-m")

// A Run is one run of jitter cyclictest. Package run does the measuring; a Run counts its samples in cyclictest's way.
type Run struct {
	*rttests.Options
	Stdout, Stderr io.Writer
	Rows           int // the height of the terminal; 0 for a pipe or a file
	// PostponeExit, if set, is called before the machine's settings are changed, to keep the process from exiting. The function
	// that it returns is called once they are restored.
	PostponeExit func() (allow func())

	root          machine.Root // the root directory under which dev/cpu/N/msr is found; only tests set it
	out           *bufio.Writer
	run           *run.Run
	threads       []*threadStats
	errDMALatency error       // the error from setting /dev/cpu_dma_latency, if any
	breakStatus   *run.Status // the status of the thread whose latency exceeded -b; nil if none did
	spikes        []spike     // the first MaxSpikes samples above --spike
	spikeCount    int64       // the number of all samples above --spike
	start, end    time.Time
	ending        result.Ending
	drawnLines    int    // the number of lines of the live summary that are on the terminal
	drawnMaxSum   int64  // 1 plus the sum of the threads' maxima at the last redraw, for -M
	statusFile    string // the file written on SIGUSR2; empty if there is none
}

// Measure runs until ctx ends or the options end the run, and prints the summary. If done is true, the histogram and the JSON can
// be written even if err is not nil.
func (r *Run) Measure(ctx context.Context) (done bool, err error) {
	r.out = bufio.NewWriter(r.Stdout)
	status := listenForStatus()
	defer r.stopStatus(status)
	affinity, err := machine.OwnAffinity()
	if err != nil {
		return false, err
	}
	config, err := r.plan(affinity.Inherited, affinity.Allowed)
	if err != nil {
		return false, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	restored, err := r.begin(ctx, config, affinity.Inherited)
	if err != nil {
		return false, err
	}
	for _, note := range r.run.Result(false).Notes {
		r.warn(note)
	}
	r.printHeader(len(affinity.Allowed))
	r.collect(status)
	stop()

	err = errors.Join(r.run.Wait(), <-restored)
	r.end = time.Now()
	finished := r.drain()
	r.setEnding(finished, r.run.Final().Ending)
	r.printResults()
	return true, errors.Join(err, r.out.Flush())
}

// plan creates r.threads, and converts the options to a plan for package run. inherited is the process's affinity, and allowed
// holds the CPUs that it may use.
func (r *Run) plan(inherited, allowed rt.CPUSet) (c run.Plan, err error) {
	plans, err := r.Plans(inherited, allowed)
	if err != nil {
		return c, err
	}
	if r.SMP && (r.Affinity != nil || r.Threads != 1) {
		r.warn("-S overrides -a and -t")
	}
	c = run.Plan{
		Method:         method.Absolute,
		Cycle:          method.Cycle{Rate: ticker.Every(micros(r.Interval)), Clock: r.Clock},
		Duration:       r.Duration,
		CStates:        result.Keep, // see applyMachineSettings
		SkipMemoryLock: true,
		RetainHeap:     true,
		Stream:         true,
		SkipFigures:    true,
	}
	if r.Relative {
		c.Method = method.Relative
	}
	if r.SecAligned >= 0 {
		c.Align = time.Second
	}
	if r.BreakAt > 0 {
		c.BreakOn = time.Duration((r.BreakAt+1)*r.Unit - 1) // the longest latency that still prints as r.BreakAt
		c.TraceMark = r.TraceMark
		c.TraceText = fmt.Sprintf("hit latency threshold (%d)", r.BreakAt)
	}
	slack := inheritedSlack()
	for i, p := range plans {
		t := &threadStats{Plan: p, number: i, min: initialMin, counts: make([]int64, r.Buckets)}
		r.threads = append(r.threads, t)
		c.Threads = append(c.Threads, r.threadPlan(t, slack))
	}
	if r.MainAffinity != "" {
		c.OtherCPUs, err = rttests.CPUList(r.MainAffinity, inherited, allowed)
	}
	return c, err
}

// begin starts the run. The machine's settings are restored as soon as the run ends, even if writing the output is blocked. The
// returned channel receives the error from restoring them, or nil.
func (r *Run) begin(ctx context.Context, config run.Plan, inherited rt.CPUSet) (<-chan error, error) {
	allowExit := func() {}
	if r.PostponeExit != nil {
		allowExit = r.PostponeExit()
	}
	var undos undo.Stack
	restore := func() error {
		defer allowExit()
		return undos.Run()
	}
	err := r.applyMachineSettings(&undos, inherited)
	if err == nil {
		r.run, err = run.Start(ctx, config)
	}
	if err != nil {
		return nil, errors.Join(err, restore())
	}
	r.start = time.Now()
	for _, t := range r.threads {
		t.tid = r.run.Status(t.number).TID
	}
	restored := make(chan error, 1)
	go func() {
		<-r.run.Done()
		restored <- restore()
	}()
	return restored, nil
}

// applyMachineSettings applies the three flags for which cyclictest's rules differ from jitter's: --deepest-idle-state takes a
// state's number, -m has its own exit code, and failing to hold --latency is not an error. It adds the undo of each change to
// undos.
func (r *Run) applyMachineSettings(undos *undo.Stack, inherited rt.CPUSet) error {
	for _, cpu := range r.measuredCPUs(inherited) {
		if r.DeepestIdle < -1 {
			break
		}
		states := rt.Idle{}.States(cpu)
		if int(r.DeepestIdle) >= len(states) {
			continue
		}
		limit := time.Duration(-1) // disables every state
		if r.DeepestIdle >= 0 {
			limit = states[r.DeepestIdle].ExitLatency
		}
		if err := undos.Keep(rt.Idle{}.Disable(rt.CPUSet{cpu}, limit)); err != nil {
			return err
		}
	}
	if r.LockMemory {
		if err := undos.Keep(rt.LockMemory()); err != nil {
			return fmt.Errorf("%w: %w", ErrLockMemory, err)
		}
	}
	if !r.DefaultSystem {
		r.errDMALatency = undos.Keep(rt.HoldLatency(micros(r.Latency)))
	}
	return nil
}

func (r *Run) measuredCPUs(inherited rt.CPUSet) rt.CPUSet {
	var cpus rt.CPUSet
	for _, t := range r.threads {
		if t.CPU < 0 {
			return inherited
		}
		cpus = append(cpus, t.CPU)
	}
	return cpus.Without(nil) // Without sorts the CPUs and removes duplicates
}

// collect counts samples and redraws the screen. It returns when the run ends, a thread reaches -l or exceeds -b, or the output of
// -v can no longer be written.
func (r *Run) collect(status statusSignals) {
	const samplesPerRead = 4096 // an eighth of the capacity of a fast thread's ring buffer
	pause := min(samplesPerRead*micros(r.Interval), 50*time.Millisecond)
	if r.Verbose {
		pause = min(pause, 10*time.Millisecond)
	}
	ticks := time.NewTicker(pause)
	defer ticks.Stop()
	for {
		select {
		case <-ticks.C:
		case <-r.run.Done():
			return
		case signal := <-status:
			r.drain()
			r.printStatus(signal)
		}
		if r.drain() {
			return
		}
		r.redraw()
		if r.out.Flush() != nil && r.Verbose {
			return // standard output was closed
		}
	}
}

// drain counts the new samples, and reports whether some thread has reached -l or exceeded -b.
func (r *Run) drain() (finished bool) {
	for _, t := range r.threads {
		loss := r.run.ReadSamples(t.number, func(s *run.Sample) {
			if !t.finished {
				r.add(t, &s.Sample)
			}
		})
		r.addDropped(t, loss)
		finished = finished || t.finished
	}
	return finished
}

// setEnding sets r.ending. finished is what drain returned, and ending is the ending that package run reports. A run without -D or
// -l can only be ended by a signal, so it then counts as complete.
func (r *Run) setEnding(finished bool, ending result.Ending) {
	changed := false
	for _, t := range r.threads {
		status := r.run.Status(t.number)
		changed = changed || status.Changed
		if status.BrokeAt > 0 {
			r.breakStatus = &status
		}
	}
	timeUp := r.Duration > 0 && ending == result.Complete
	switch {
	case r.breakStatus != nil:
		r.ending = result.Broke
	case changed:
		r.warn("a thread was moved to another CPU or policy, which ended the run")
		r.ending = result.Disturbed
	case ending == result.Disturbed:
		r.warn("a measured CPU went offline during the run")
		r.ending = result.Disturbed
	case !finished && !timeUp && (r.Duration > 0 || r.Loops > 0):
		r.ending = result.Interrupted
	default:
		r.ending = result.Complete
	}
}
