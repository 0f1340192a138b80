package record

import (
	"runtime"
	"sync/atomic"

	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// stepsPerCall bounds the steps that collect does in one recorded call. An ordinary sample needs five steps, of up to 200 ns each
// with cold caches. Later calls clear any backlog left by a stall or a snapshot.
const stepsPerCall = 10

// A recording holds the figures (the statistics) of one task or group. busy is the lock on the figures. Usually a call sets busy and
// collects its own sample, that is, adds the sample to the figures. While a snapshot has set busy, samples wait in the backlog.
type recording struct {
	name    string
	busy    atomic.Bool
	figures *account.Account
	waiting backlog       // the samples that are not yet in figures
	popped  sample.Sample // scratch space, so that collecting does not allocate

	// initFirstCall sets these fields.
	clock ticker.Clock // the clock on which the calls are timed
	rate  ticker.Rate  // the task's latest rate; zero for a group whose tasks differ in rate

	settings taskSettings
}

// A backlog holds the samples that are not yet in the figures.
type backlog interface {
	Len() int
	Size() int
	Pop(*sample.Sample) bool
}

// newFigures returns empty figures with a ring for ringSize samples, and with their pages faulted in.
func newFigures(ringSize int) *account.Account {
	figures := account.New(ringSize, true)
	figures.Stats.Prefault()
	return figures
}

// initFirstCall sets the recording's clock, rate and start time from k, the first call, which begins at now. It runs before the
// callback, because the callback may never return. start is the start of the run.
func (rec *recording) initFirstCall(start *startTime, k *ticker.Tick, clock ticker.Clock, now rt.Time) {
	late := k.Late
	if k.Rate.N == 0 {
		late = 0 // a one-shot task may have been scheduled for a time long past
	}
	rec.clock = clock
	rec.rate = k.Rate
	rec.figures.Stats.Begin = start.join(clock, int64(now.Add(-late)), late)
}

// keepSharedRate clears the group's rate if rate, the rate of one of its tasks, differs from it.
func (rec *recording) keepSharedRate(rate ticker.Rate) {
	if rate != rec.rate {
		rec.rate = ticker.Rate{}
	}
}

// collect moves waiting samples into the figures, normally for at most stepsPerCall steps. The caller has set busy.
func (rec *recording) collect() {
	// Go past the bound while the backlog is over half full. Otherwise a task that stalls in every cycle would lose samples.
	for steps := 0; steps < stepsPerCall || rec.waiting.Len() > rec.waiting.Size()/2; steps++ {
		if rec.figures.Stats.Step() {
			continue
		}
		if !rec.waiting.Pop(&rec.popped) {
			return
		}
		rec.figures.Spikes.Add(rec.figures.Open(&rec.popped))
	}
}

// catchUp collects every sample that is waiting now. The caller has set busy.
func (rec *recording) catchUp() {
	rec.figures.Stats.Settle()
	for left := rec.waiting.Len(); left > 0 && rec.waiting.Pop(&rec.popped); left-- {
		rec.figures.Add(&rec.popped)
	}
}

// Name implements [Source].
func (rec *recording) Name() string { return rec.name }

// Figures implements [Source].
func (rec *recording) Figures() *account.Account { return rec.figures }

// With implements [Source].
func (rec *recording) With(use func()) {
	for !rec.busy.CompareAndSwap(false, true) {
		runtime.Gosched()
	}
	defer rec.busy.Store(false)
	rec.catchUp()
	use()
	rec.catchUp() // at a high rate of calls, thousands of samples may have arrived during use
}

// thread implements Source.Thread. Call it only after initFirstCall.
func (rec *recording) thread() result.Thread {
	t := rec.settings.describe(rec.name)
	t.Rate = rec.rate
	return t
}
