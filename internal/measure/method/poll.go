package method

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// Poll reads the clock in a tight loop, and records the gaps between readings as latency.
var Poll = &Method{
	Name:        "poll",
	Deadlines:   result.DeadlinesNone,
	Ordinary:    true,
	Polls:       true,
	nominalRate: ticker.Every(cause.PollPeriod),
	check:       checkPoll,
	choose: func(c CPUCandidates) rt.CPUSet {
		if len(c.Spare) == 0 && len(c.CPUs) > 1 {
			return c.CPUs[1:] // leave one CPU for the rest of the program
		}
		return c.CPUs
	},
	newSampler: newPoller,
}

const (
	// MaxMemmove bounds Cycle.Memmove, so that a thread can still end within a second.
	MaxMemmove = 1 << 30
	// readShortGapsEvery is how often the counts of short gaps are read. A count can wrap after 40 s, so this is far shorter.
	readShortGapsEvery = time.Second
)

// NeverSleeps returns the error for a setting that does not apply to the method Poll. setting is its name.
func NeverSleeps(setting string) error {
	return fmt.Errorf("method poll never sleeps and has no deadlines, so it takes no %s", setting)
}

func checkPoll(c Cycle) error {
	switch {
	case c.Rate != ticker.Rate{}:
		return NeverSleeps("period")
	case c.Spin != 0:
		return NeverSleeps("spin")
	case c.Phase != 0:
		return NeverSleeps("phase")
	case c.Work != 0:
		return NeverSleeps("work")
	case c.Memmove < 0 || c.Memmove > MaxMemmove:
		return fmt.Errorf("a memmove of %d bytes is outside 0 to 1 GiB", c.Memmove)
	}
	return nil
}

// A poller is the sampler of Poll.
type poller struct {
	*Thread
	gaps sample.GapMeter
	smis atomic.Int64 // the system management interrupts during the run; -1 until it has ended, or if they cannot be counted

	// Only the goroutine that reads the samples uses these fields.
	nextRead rt.Time        // when to read the counts of short gaps again
	sums     result.Polling // the totals of the gaps passed to onSpike
}

func newPoller(t *Thread) (sampler, error) {
	p := &poller{Thread: t}
	p.gaps = sample.GapMeter{ID: t.spec.ID, Ring: t.spec.Ring, BreakTrigger: t.process.BreakTrigger}
	p.gaps.Counter = trustsCounter(&t.process.Facts)
	p.smis.Store(-1)
	return p, p.prepareMemmove()
}

// trustsCounter reports whether the CPU's counter runs at a steady rate. The GapMeter still checks the rate while it polls.
func trustsCounter(facts *machine.Facts) bool {
	flags := facts.TSCFlags.Value
	invariant := slices.Contains(flags, "constant_tsc") && slices.Contains(flags, "nonstop_tsc")
	return sample.HasCounter && (runtime.GOARCH == "arm64" || invariant || facts.Clocksource.Value == "tsc")
}

// prepareMemmove allocates the thread's two buffers, if there is enough memory for the buffers of all threads.
func (p *poller) prepareMemmove() error {
	size := p.spec.Memmove
	if size == 0 {
		return nil
	}
	// The kernel overcommits: mmap would succeed, and the OOM killer would then kill some process.
	needed := 2 * int64(size) * int64(p.process.Threads)
	available, known := p.process.Root.AvailableMemory()
	if known && needed > available {
		return fmt.Errorf("the memmove needs %d MiB, for two buffers on each CPU, and only %d MiB are available", needed>>20, available>>20)
	}
	if err := p.process.Undos.Keep(p.gaps.CopyBetweenReadings(size)); err != nil {
		return fmt.Errorf("the memmove cannot have its %d MiB: %w", needed>>20, err)
	}
	return nil
}

func (p *poller) run() (err error) {
	undo, err := rt.LockThread(p.spec.Config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, undo()) }()
	p.gaps.Calibrate()
	smis, errSMIs := sample.OpenSMICounter(fmt.Sprintf("/dev/cpu/%d/msr", p.spec.Config.CPUs[0]))
	if err := p.finishSetup(); err != nil {
		return err
	}
	p.gaps.Run()
	if errSMIs == nil {
		count := smis.Count()
		if smis.Close() == nil {
			p.smis.Store(int64(count))
		}
	}
	p.finishSampling()
	switch {
	case p.gaps.Jumped():
		p.fail(fmt.Sprintf("The counter of %s jumped or drifted against the monotonic clock, so its figures end there.", p.Name()))
	case p.usage != nil && p.usage.Migrations.Positive():
		p.fail(fmt.Sprintf("The thread of %s was moved to another CPU during the run.", p.Name()))
	}
	return nil
}

func (p *poller) start() { p.gaps.Start(p.begin, p.end) }
func (p *poller) stop()  { p.gaps.Stop() }

// unserved returns the start of the current gap as one unserved deadline, if the thread is stuck. Otherwise nothing is unserved.
func (p *poller) unserved(s Progress) account.Unserved {
	if !s.Stuck {
		return account.Unserved{}
	}
	return account.UnservedAt(max(p.gaps.Until(), s.Until, p.begin), s.End)
}

func (p *poller) maintain(a *account.Account) {
	if rt.Now() >= p.nextRead {
		p.flush(a)
	}
	p.monitorSettings()
}

// flush adds the short gaps to a. They are only counted, and not sent as samples.
func (p *poller) flush(a *account.Account) {
	p.nextRead = rt.Now().Add(readShortGapsEvery)
	at := max(p.gaps.Until()-p.begin-1, 0)
	p.gaps.ShortGaps(func(length, count int64) { a.Stats.AddAlike(at, length, count) })
}

// monitorSettings checks whether the polling thread's settings have changed. It runs on the reader's goroutine, because the polling
// thread makes no system call.
func (p *poller) monitorSettings() {
	after := p.check.Before
	ok := after.ReadOther(p.settings.TID)
	// After the end of the measurement, the thread restores its own settings.
	if !ok || p.check.Changed() || p.gaps.Jumped() || int64(rt.Now()) >= p.end {
		return
	}
	if after.Since(&p.check.Before) != 0 {
		p.check.Adopt(p.check.Before, after, int64(rt.Now()))
	}
}

func (p *poller) onSpike(s *cause.Spike) { cause.CountGap(&p.sums, s) }

func (p *poller) polling(a *account.Account) *result.Polling {
	all := p.sums
	cause.CountDroppedGaps(&all, a.Ring.Dropped().Latency)
	all.Counter = p.counterName()
	all.Hertz = result.Count(p.gaps.Hertz())
	all.SMIs = result.UnknownIfNegative(result.Count(p.smis.Load()))
	return &all
}

func (p *poller) counterName() string {
	switch {
	case !p.gaps.Counter:
		return "vdso"
	case runtime.GOARCH == "arm64":
		return "cntvct"
	}
	return "tsc"
}
