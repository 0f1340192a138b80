package dropin

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

// A thread is one sampler and its figures, in the run's unit.
type thread struct {
	plan
	number, tid int
	sampler     engine.Sampler
	done        chan error
	msr         string // its CPU's device; "" unless SMIs are counted

	cycles, min, max, last, sum int64
	missed, rests, smis         int64
	dropped                     engine.Dropped // as far as it is in these figures
	counts                      []int64
	overflows                   int64
	overflowCycles              []int64
	enough                      bool
	peak, peakCycle             int64 // of the current group, for -o
}

type spike struct{ thread, value, micros int64 }

func (r *Run) newThread(number int, p plan) *thread {
	t := &thread{plan: p, number: number, done: make(chan error, 1), min: 1_000_000, counts: make([]int64, r.buckets)}
	t.sampler = engine.Sampler{
		Grid: grid.Grid{N: 1, Per: 1000 * p.interval}, Ring: engine.NewRing(int(min(max(4e6/p.interval, 64), 1<<15))), Guard: engine.Guard{ThreadsX16: p.sharers},
		Relative: r.relative, RealTime: p.policy.RealTime(), Tripwire: r.wire, ID: number, Wall: r.clock == rt.Realtime,
	}
	if r.smi {
		t.msr = cmp.Or(r.root, machine.Host).Path(fmt.Sprintf("dev/cpu/%d/msr", p.cpu))
	}
	return t
}

// launch starts the thread. It keeps the timer slack and the slice that cyclictest's would have.
func (t *thread) launch(inherited rt.CPUSet) error {
	config := rt.Config{Policy: t.policy, Priority: t.priority, CPUs: inherited, Slack: 50 * time.Microsecond, Slice: -1}
	if t.cpu >= 0 {
		config.CPUs = rt.CPUSet{t.cpu}
	}
	ready := make(chan error)
	go func() {
		if own, err := rt.ReadSettings(); err == nil && own.Slack > 0 {
			config.Slack = min(own.Slack, time.Second)
		}
		undo, err := rt.LockThread(config)
		if err != nil {
			ready <- err
			return
		}
		if t.msr != "" { // only now that the thread is on that CPU
			t.sampler.SMIs, err = engine.OpenSMICounter(t.msr)
		}
		if err != nil {
			ready <- errors.Join(fmt.Errorf("--smi: %w", err), undo())
			return
		}
		own, _ := rt.ReadSettings() // for the id alone
		t.tid = own.TID
		t.sampler.Bind()
		t.sampler.Settings = new(engine.SettingsCheck)
		t.sampler.Settings.Reset(t.cpu >= 0)
		ready <- nil
		t.sampler.Run()
		if t.sampler.SMIs != nil {
			err = t.sampler.SMIs.Close()
		}
		t.done <- errors.Join(err, undo())
	}()
	return <-ready
}

func (t *thread) extend(lo, hi int64) {
	if t.cycles == 0 || lo < t.min {
		t.min = lo
	}
	t.max = max(t.max, hi)
}

func (r *Run) add(t *thread, s *engine.Sample) {
	value, cycle := s.Late/r.unit, t.cycles
	t.extend(value, value)
	t.cycles, t.last, t.sum, t.missed = t.cycles+1, value, t.sum+value, t.missed+s.Missed
	t.enough = (r.loops > 0 && t.cycles >= r.loops) || (r.wire != nil && s.Late > r.wire.Limit)
	newSMIs := int64(s.SMIs) - t.smis
	t.smis = int64(s.SMIs)
	if s.Rested {
		t.rests++
	}
	if value < r.buckets {
		t.counts[value]++
	} else if t.overflows++; int64(len(t.overflowCycles)) < r.buckets {
		t.overflowCycles = append(t.overflowCycles, cycle)
	}
	if r.spike > 0 && value > r.spike {
		if r.spikeCount++; r.spikeCount <= r.spikeCap {
			r.spikes = append(r.spikes, spike{int64(t.number), value, s.Start / 1000})
		}
	}
	if !r.verbose {
		return
	}
	if cycle%r.oscope == 0 || value > t.peak {
		t.peak, t.peakCycle = value, cycle
	}
	if t.cycles%r.oscope == 0 {
		r.printf("%8d:%8d:%8d", t.number, t.peakCycle, t.peak)
		if r.smi {
			r.printf("%8d", newSMIs)
		}
		r.printf("\n")
	}
}

// addDropped takes in the samples that found the ring full. Only their range is
// known, so they count as overflows, and in the average as their maximum.
func (r *Run) addDropped(t *thread) {
	now := t.sampler.Ring.Dropped()
	n := now.Cycles - t.dropped.Cycles
	if n == 0 || t.enough {
		return
	}
	t.extend(now.Latency.Min/r.unit, now.Latency.Max/r.unit)
	t.missed += now.Latency.Count - t.dropped.Latency.Count - n
	t.cycles, t.overflows, t.sum, t.dropped = t.cycles+n, t.overflows+n, t.sum+n*(now.Latency.Max/r.unit), now
	t.enough = r.loops > 0 && t.cycles >= r.loops
}

func (t *thread) average() float64 { return float64(t.sum) / float64(max(t.cycles, 1)) }
