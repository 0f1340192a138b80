package run

import (
	"slices"
	"strconv"
	"time"

	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/rt"
)

// fill implements [source].
func (o *ownThreads) fill(r *result.Result, full bool) {
	traced := o.analysis != nil && o.analysis.TraceComplete()
	for _, t := range o.readers {
		if t.figures == nil {
			continue
		}
		t.flush(o.end)
		thread := t.result(int64(r.Duration), full)
		if thread.Usage != nil && thread.CPU.Known() {
			thread.Idle = slices.Clone(o.idleUse[int(thread.CPU)])
		}
		if thread.Polling != nil && !traced {
			thread.Polling.HardwareGaps = result.Unknown
			thread.Polling.HardwareMax = result.Unknown
		}
		r.Threads = append(r.Threads, thread)
	}
	o.fillSettings(r)
}

func (o *ownThreads) ranking(period int64) *result.Ranking { return o.analysis.Ranking(period) }

// fillSettings records in r the settings that the run obtained. All threads requested the same settings, so it reads the first
// thread's.
func (o *ownThreads) fillSettings(r *result.Result) {
	first := o.readers[0].thread
	settings := first.Settings()
	r.Setup.CPUs = slices.Clone(o.placement.pinned)
	r.Setup.Policy = settings.Policy
	r.Setup.CStates = o.host.idle.obtained

	s := r.Obtained
	s["cstates"] = string(r.Setup.CStates)
	s["policy"] = string(settings.Policy)
	s["priority"] = strconv.Itoa(settings.Priority)
	s["slack"] = units.Exact(settings.Slack)
	s["memory"] = "unlocked"
	if o.host.memoryLocked {
		s["memory"] = "locked"
	}
	if settings.Slice > 0 {
		s["slice"] = units.Exact(settings.Slice)
	}
	if first.WorkSteps() > 0 {
		s["work_steps"] = strconv.FormatInt(first.WorkSteps(), 10)
	}
}

// result returns the thread's settings and figures, for a run that has lasted length ns. full is as for [Run.Result].
func (t *threadReader) result(length int64, full bool) result.Thread {
	settings := t.thread.Settings()
	r := result.NewThread(t.thread.Name())
	if t.thread.Pinned() {
		r.CPU = result.Count(settings.CPUs[0])
	}
	r.Policy = settings.Policy
	r.Priority = result.Count(settings.Priority)
	r.Slack = result.Nanos(settings.Slack)
	r.Slice = result.Nanos(settings.Slice)
	r.WorkSteps = result.Count(t.thread.WorkSteps())
	if t.usage != nil {
		r.Usage = new(*t.usage)
	}
	t.figures.Fill(&r, length, full)
	if !full && t.analysis != nil {
		r.Spikes = t.analysis.Latest()
	}
	r.Polling = t.thread.Polling(t.figures)
	if r.Polling == nil {
		r.Rate = t.thread.Rate()
	} else {
		r.Polls = r.Cycles
		result.ClearDrift(&r)
	}
	return r
}

// A Status says what has happened to a thread so far.
type Status struct {
	TID     int           // the kernel's id for the thread
	Begin   rt.Time       // when the measurement begins
	BrokeAt time.Duration // the latency that triggered Plan.BreakOn, if this thread triggered it; else 0
	Changed bool          // the thread's CPU or scheduling settings were changed, which ends the run
}

// Status returns the status of one of the run's own threads, which is numbered as for [Run.ReadSamples]. Do not call it on a run
// that watches another program.
func (r *Run) Status(thread int) Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.source.(*ownThreads).readers[thread]
	status := Status{TID: t.thread.Settings().TID, Begin: rt.Time(r.begin), Changed: t.thread.Changed() && t.stuckAt == 0}
	if r.host.breakFired() && r.host.breakTrigger.ID == thread {
		status.BrokeAt = time.Duration(r.host.breakTrigger.Late)
	}
	return status
}
