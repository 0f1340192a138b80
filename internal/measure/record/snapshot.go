package record

import (
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/ticker"
)

// stopGrace is how long a loop may take to notice that it must end. Every run would leave deadlines unserved in that time, so they are left
// outside the window, which is the period that the figures cover.
const stopGrace = time.Millisecond

// A Snapshot is a source's figures up to the end of the window. Deadlines that are still unserved count with their wait so far.
type Snapshot struct {
	Figures  *account.Account
	Length   int64    // from the start of the run to the window's end
	Uncalled int64    // the tasks of a group that were never called
	Notes    []string // say which figures are only lower bounds
	Faults   []string // say why the figures cannot be trusted
}

// A snapshotBuilder builds a Snapshot. The recording's own figures stay as they are.
type snapshotBuilder struct {
	figures     *account.Account
	copyOnWrite bool // figures are the recording's own, so they are cloned before a change
	length      int64

	// An overdue deadline up to usualWait, or a running call up to usualWork, is normal for this loop. Neither is counted: the window ends
	// before them.
	grace, usualWait, usualWork int64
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

func (d *snapshotBuilder) snapshot(name string) Snapshot {
	return Snapshot{Figures: d.figures, Length: d.length, Notes: d.figures.Notes(name)}
}

func (d *snapshotBuilder) stalled(overdue int64) bool { return overdue > d.usualWait }

// extendTo makes the window last at least until the time at.
func (d *snapshotBuilder) extendTo(at int64) { d.length = max(d.length, at-d.figures.Stats.Begin) }

// writable returns figures that may be changed.
func (d *snapshotBuilder) writable() *account.Account {
	if d.copyOnWrite {
		d.figures = d.figures.Clone()
		d.copyOnWrite = false
	}
	return d.figures
}

// addCall counts a call that is under way, unless it is an ordinary one.
func (d *snapshotBuilder) addCall(s sample.Sample, stalled bool) {
	if !stalled && s.Work <= d.usualWork {
		return
	}
	s.Unfinished = true
	d.writable().Add(&s)
	d.extendTo(s.End())
}

// addUnserved counts the deadlines of a stalled task.
// The handle's clock may differ from the recording's, so the deadlines are placed relative to lastDue, the deadline of the last call.
func (d *snapshotBuilder) addUnserved(lastDue int64, rate ticker.Rate, overdue int64) {
	deadlines := grid.Grid{N: rate.N, Per: int64(rate.Per)}
	deadlines.Phase = lastDue + deadlines.At(1)
	now := deadlines.Phase + overdue
	figures := d.writable()
	figures.Spikes.Add(figures.AddUnserved(account.UnservedOnGrid(deadlines, 0, now), now))
	d.extendTo(now)
}

// overPeriod returns wait if it is clearly longer than the period of rate, and otherwise 0.
func overPeriod(wait int64, rate ticker.Rate) int64 {
	if wait > int64(stopGrace+rate.Offset(1)) {
		return wait
	}
	return 0
}
