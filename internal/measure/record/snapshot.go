package record

import (
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/ticker"
)

// stopGrace is how long a loop may take to notice that it must end. Every run would leave deadlines unserved in that time, so those
// deadlines are left outside the window (the span of time that the figures cover).
const stopGrace = time.Millisecond

// A Snapshot is a source's figures up to the end of the window. Deadlines that are still unserved count with their wait so far.
type Snapshot struct {
	Figures  *account.Account
	Length   int64    // from the start of the run to the window's end, in ns
	Uncalled int64    // how many wrappers of a group or of a job's task were never called; 0 unless the snapshot is final
	Notes    []string // sentences that say which figures are only lower bounds
	Faults   []string // sentences that say why the figures cannot be trusted
}

// A snapshotBuilder builds a Snapshot. It leaves the recording's own figures unchanged, unless the caller clears copyOnWrite.
type snapshotBuilder struct {
	figures     *account.Account
	copyOnWrite bool  // figures are still the recording's own, and must be cloned before a change
	length      int64 // the window's length so far, in ns

	grace int64 // stopGrace in ns, or 0 on a simulated clock

	// A deadline that is overdue by at most usualWait ns, or a call that has run for at most usualWork ns, is normal for this loop.
	// Neither is counted: the window ends before them.
	usualWait, usualWork int64
}

// newSnapshotBuilder returns a builder with no unserved deadlines. worst is the highest latency of any call.
func (rec *recording) newSnapshotBuilder(worst int64) snapshotBuilder {
	grace := int64(stopGrace)
	if _, ok := rec.clock.(*ticker.SimClock); ok {
		grace = 0
	}
	return snapshotBuilder{
		figures:     rec.figures,
		copyOnWrite: true,
		grace:       grace,
		usualWait:   worst + grace,
		usualWork:   max(rec.figures.Stats.Work.Extent.Max, grace),
	}
}

func (b *snapshotBuilder) snapshot(name string) Snapshot {
	return Snapshot{Figures: b.figures, Length: b.length, Notes: b.figures.Notes(name)}
}

// stalled reports whether a deadline that is overdue by overdue ns has waited longer than is normal for this loop.
func (b *snapshotBuilder) stalled(overdue int64) bool { return overdue > b.usualWait }

// extendTo makes the window last at least until the time at.
func (b *snapshotBuilder) extendTo(at int64) { b.length = max(b.length, at-b.figures.Stats.Begin) }

// writable returns figures that may be changed.
func (b *snapshotBuilder) writable() *account.Account {
	if b.copyOnWrite {
		b.figures = b.figures.Clone()
		b.copyOnWrite = false
	}
	return b.figures
}

// addCall counts s, a call that is still under way, as unfinished. It does so only if the task is stalled or the call has run for
// longer than usualWork.
func (b *snapshotBuilder) addCall(s sample.Sample, stalled bool) {
	if !stalled && s.Work <= b.usualWork {
		return
	}
	s.Unfinished = true
	b.writable().Add(&s)
	b.extendTo(s.End())
}

// addUnserved counts the unserved deadlines of a stalled task. lastDue is the deadline of the task's last call, and overdue is how
// long the next deadline has waited. The deadlines are placed relative to lastDue, because the clock of the task's loop may differ
// from the recording's clock.
func (b *snapshotBuilder) addUnserved(lastDue int64, rate ticker.Rate, overdue int64) {
	deadlines := grid.Grid{N: rate.N, Per: int64(rate.Per)}
	deadlines.Phase = lastDue + deadlines.At(1)
	now := deadlines.Phase + overdue
	figures := b.writable()
	figures.Spikes.Add(figures.AddUnserved(account.UnservedOnGrid(deadlines, 0, now), now))
	b.extendTo(now)
}

// overPeriod returns wait if it exceeds the period of rate by more than stopGrace, and otherwise 0.
func overPeriod(wait int64, rate ticker.Rate) int64 {
	if wait > int64(stopGrace+rate.Offset(1)) {
		return wait
	}
	return 0
}
