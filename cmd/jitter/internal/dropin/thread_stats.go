package dropin

import (
	"cmp"
	"fmt"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/run"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

const (
	// initialMin is what cyclictest prints as the minimum before any sample.
	initialMin = 1_000_000
	// stagger is the offset between the starts of consecutive threads, in µs, unless the options align them. It is a prime, and
	// keeps the threads from waking together.
	stagger = 61
	// defaultSlack is the kernel's timer slack for an ordinary thread.
	defaultSlack = 50 * time.Microsecond
)

// A threadStats holds the figures of one of cyclictest's measuring threads. Latencies are counted in Options.Unit.
type threadStats struct {
	rttests.Plan
	number, tid int

	cycles              int64          // the number of samples
	min, max, last, sum int64          // the lowest, highest and newest latency, and the sum of all
	missed              int64          // the number of missed deadlines
	rests               int64          // the number of cycles in which takt forced the thread to sleep
	smis                int64          // the number of system management interrupts
	dropped             sample.Dropped // the dropped samples that these figures already include
	counts              []int64        // the histogram: counts[n] samples had the latency n
	overflows           int64          // the number of samples that are not in counts
	overflowCycles      []int64        // the cycle numbers of the first overflows
	finished            bool           // the thread has reached -l, or exceeded -b
	peak, peakCycle     int64          // the highest latency in the current group of -o cycles, and its cycle
}

// A spike is a sample above --spike: its thread's number, its latency in Options.Unit, and its timestamp in µs.
type spike struct{ number, value, micros int64 }

func micros(n int64) time.Duration { return time.Duration(n) * time.Microsecond }

// inheritedSlack returns the timer slack that cyclictest's threads would have.
func inheritedSlack() time.Duration {
	own, err := rt.ReadSettings()
	if err != nil || own.Slack <= 0 {
		return defaultSlack
	}
	return min(own.Slack, time.Second)
}

// threadPlan returns the plan for the thread t, with the timer slack slack. As in cyclictest, the scheduler's time slice is left
// alone.
func (r *Run) threadPlan(t *threadStats, slack time.Duration) run.ThreadPlan {
	c := run.ThreadPlan{
		Settings: rt.Config{Policy: t.Policy, Priority: t.Priority, Slack: slack, Slice: -1},
		Rate:     ticker.Every(micros(t.Interval)),
	}
	switch {
	case r.Aligned >= 0:
		c.Start = micros(int64(t.number) * r.Aligned)
	case r.SecAligned >= 0:
		c.Start = micros(r.SecAligned)
	default:
		c.Start = micros(int64(t.number) * stagger % t.Interval)
	}
	if t.CPU >= 0 {
		c.Settings.CPUs = rt.CPUSet{t.CPU}
	}
	if r.SMI {
		c.SMIDevice = cmp.Or(r.root, machine.Host).Path(fmt.Sprintf("dev/cpu/%d/msr", t.CPU))
	}
	return c
}

func (t *threadStats) extendRange(lo, hi int64) {
	if t.cycles == 0 || lo < t.min {
		t.min = lo
	}
	t.max = max(t.max, hi)
}

// add records the sample s in t, and prints it if -v is set.
func (r *Run) add(t *threadStats, s *sample.Sample) {
	value := s.Late / r.Unit
	cycle := t.cycles
	t.extendRange(value, value)
	t.cycles++
	t.last = value
	t.sum += value
	t.missed += s.Missed
	t.finished = (r.Loops > 0 && t.cycles >= r.Loops) || (r.BreakAt > 0 && value > r.BreakAt)
	newSMIs := int64(s.SMIs) - t.smis
	t.smis = int64(s.SMIs)
	if s.Rested {
		t.rests++
	}
	if value < r.Buckets {
		t.counts[value]++
	} else {
		t.overflows++
		if int64(len(t.overflowCycles)) < r.Buckets {
			t.overflowCycles = append(t.overflowCycles, cycle)
		}
	}
	if r.Spike > 0 && value > r.Spike {
		r.spikeCount++
		if r.spikeCount <= r.MaxSpikes {
			r.spikes = append(r.spikes, spike{int64(t.number), value, s.Start / 1000})
		}
	}
	if !r.Verbose {
		return
	}
	if cycle%r.Oscope == 0 || value > t.peak {
		t.peak, t.peakCycle = value, cycle
	}
	if t.cycles%r.Oscope == 0 {
		r.printf("%8d:%8d:%8d", t.number, t.peakCycle, t.peak)
		if r.SMI {
			r.printf("%8d", newSMIs)
		}
		r.printf("\n")
	}
}

// addDropped adds to t the samples that were dropped because the ring buffer was full. loss is the total so far. Only the range of
// these samples is known, so each counts as an overflow, and enters the average as the highest dropped latency.
func (r *Run) addDropped(t *threadStats, loss sample.Dropped) {
	n := loss.Cycles - t.dropped.Cycles
	if n == 0 || t.finished {
		return
	}
	worst := loss.Latency.Max / r.Unit
	t.extendRange(loss.Latency.Min/r.Unit, worst)
	t.missed += loss.Latency.Count - t.dropped.Latency.Count - n
	t.cycles += n
	t.overflows += n
	t.sum += n * worst
	t.dropped = loss
	t.finished = r.Loops > 0 && t.cycles >= r.Loops
}

func (t *threadStats) average() float64 { return float64(t.sum) / float64(max(t.cycles, 1)) }
