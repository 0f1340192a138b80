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

// stepsPerCall bounds the collecting that one call does. An ordinary sample takes five steps, of up to 200 ns each with cold caches. Later
// calls work off any backlog left by a stall or a snapshot.
const stepsPerCall = 10

// A recording holds the figures (the statistics) of one task or group. busy is the lock on the figures. Usually a call sets busy and
// collects its own sample, that is, adds the sample to the figures. While a snapshot has set busy, samples wait in the backlog.
type recording struct {
	name    string
	busy    atomic.Bool
	figures *account.Account
	waiting backlog
	popped  sample.Sample // kept here so that collecting does not allocate

	// These are set before the first call.
	clock ticker.Clock
	rate  ticker.Rate

	settings taskSettings
}

// A backlog holds the samples that are not yet in the figures.
type backlog interface {
	Len() int
	Size() int
	Pop(*sample.Sample) bool
}

// newFigures returns an account for calls, with its pages faulted in.
func newFigures(ringSize int) *account.Account {
	figures := account.New(ringSize, true)
	figures.Stats.Prefault()
	return figures
}

// initFirstCall stores what is known before the first call, which begins at now and may never return.
func (rec *recording) initFirstCall(o *startTime, k *ticker.Tick, clock ticker.Clock, now rt.Time) {
	late := k.Late
	if k.Rate.N == 0 {
		late = 0 // the time of a single call may be long past
	}
	rec.clock = clock
	rec.rate = k.Rate
	rec.figures.Stats.Begin = o.join(clock, int64(now.Add(-late)), late)
}

// keepSharedRate clears the group's rate if rate, the rate of one of its tasks, differs from it.
func (rec *recording) keepSharedRate(rate ticker.Rate) {
	if rate != rec.rate {
		rec.rate = ticker.Rate{}
	}
}

// collect does one call's share of the collecting. The caller has set busy.
func (rec *recording) collect() {
	// A task that stalls in every cycle must keep up all the same, or its samples would be dropped.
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
	rec.catchUp() // where calls come fast, thousands may have waited
}

// thread implements Source.Thread. Call it only after initFirstCall.
func (rec *recording) thread() result.Thread {
	t := rec.settings.describe(rec.name)
	t.Rate = rec.rate
	return t
}
