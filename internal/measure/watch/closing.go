package watch

import (
	"fmt"
	"slices"
	"time"

	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/units"
)

const (
	// Patience is how long after the window a thread may take to serve its last deadline.
	Patience = time.Second
	// longestSilence is how long a loop may go without a timed wait before it exits, in ns.
	longestSilence = 250e6
	// mostUnseen bounds the notes on what could not be seen.
	mostUnseen = 3
)

// Owed reports whether some thread has yet to serve a deadline of the window.
func (w *Watcher) Owed() bool {
	for _, t := range w.members.threads {
		if w.counts(t) && (w.isOverdue(t) || w.isUnserved(t) || t.isSilent(w.end)) {
			return true
		}
	}
	return false
}

// isUnserved reports whether a thread's timer has expired within the window, and the thread has not run since.
func (w *Watcher) isUnserved(t *thread) bool {
	return t.isDue && t.due.due >= w.begin && t.due.due < w.end
}

// isOverdue reports whether a thread is in a sleep that should have ended within the window.
func (w *Watcher) isOverdue(t *thread) bool {
	sleep, ok := w.timers[t.sleep]
	return ok && w.clocks.latest(sleep.soft, sleep.started) < w.end
}

// isSilent reports whether a thread's loop should have come round before some time.
func (t *thread) isSilent(at int64) bool {
	s := t.schedule()
	return s != nil && s.loopsBefore(at)
}

// isStopped reports whether a signal has stopped a thread in a sleep that was to end within the window.
func (w *Watcher) isStopped(t *thread) bool {
	return t.trail.last().state == trace.Stopped && t.abandoned > t.activeAt && t.abandoned < w.end
}

// noteSilence takes a thread that has exited, or that the watch has given up on. A loop that has
// stopped waiting may be over, or may be stuck. The record does not tell which, so it cannot pass.
func (w *Watcher) noteSilence(t *thread, at int64) {
	silence := at - t.activeAt
	if t.row == nil || t.sleep != 0 || silence <= longestSilence {
		return
	}
	by := min(at-longestSilence, w.end)
	sleep, lag := t.habit.drift()
	// A short run of fixed sleeps is often only a wait for something else.
	drifts := t.schedule() == nil && sleep > 0 && t.activeAt+sleep+lag < by && w.isBusiest(t)
	if drifts || t.isSilent(by) {
		const text = "The loop of %s made no timed wait in its last %s, so it may have been stuck. " +
			"If it was over, give the watch a duration that ends before."
		w.addUnseen(text, t.name, result.Nanos(silence))
	}
}

func (w *Watcher) isBusiest(t *thread) bool {
	return !slices.ContainsFunc(w.rows.all, func(r *row) bool { return r.thread != nil && r.thread.cycles > t.cycles })
}

// countUnseen takes a cycle of t with the deadline due, of which the record shows only that it had begun at latest.
func (w *Watcher) countUnseen(t *thread, due, latest int64) {
	if t.row != nil && due < w.end {
		t.row.unseen++
		t.row.unseenMax = max(t.row.unseenMax, latest-due)
	}
}

func (w *Watcher) addUnseen(format string, args ...any) {
	if len(w.unseen) < mostUnseen {
		w.unseen = append(w.unseen, fmt.Sprintf(format, args...))
	}
}

// Close makes the figures final, after the last Read. Its notes tell of lower bounds, and its faults of why the figures cannot pass.
func (w *Watcher) Close() (notes, faults []string) {
	for _, t := range w.members.threads {
		switch {
		case !w.counts(t):
		case w.isUnserved(t):
			w.charge(t)
		case w.isOverdue(t):
			w.addUnseen("The timer of %s was due within the run, and had not expired %s after its end.", t.name, result.Nanos(w.now-w.end))
		case w.isStopped(t):
			w.addUnseen("A signal had stopped %s for the last %s, past its deadline.", t.name, result.Nanos(w.now-t.activeAt))
		default:
			w.noteSilence(t, w.now)
		}
	}
	w.analysis.ExplainMigrating(w.used, int64(Patience), 0)
	for i, name := range w.rows.names() {
		r := w.rows.all[i]
		notes = append(notes, r.settled().Notes(name)...)
		if r.unseen > 0 {
			const text = "%s timers of %s expired while it was at work. How late it took them is not on record, but at most %s."
			notes = append(notes, fmt.Sprintf(text, units.Grouped(r.unseen), name, result.Nanos(r.unseenMax)))
		}
	}
	if w.analysis.Unreplayed() > 0 {
		const text = "Spikes came too fast to explain them all. The %s least are ranked as unknown."
		notes = append(notes, fmt.Sprintf(text, units.Grouped(w.analysis.Unreplayed())))
	}
	faults = w.Faults()
	for i, found := range w.choice.found {
		if !found {
			faults = append(faults, fmt.Sprintf("No thread with the name or the number %q made a timed wait.", w.choice.wanted[i]))
		}
	}
	return notes, faults
}

// charge counts the deadline of a thread that is still kept from running.
func (w *Watcher) charge(t *thread) {
	w.giveRow(t)
	figures := t.row.settled()
	s := figures.AddUnserved(account.UnservedAt(t.due.due, w.end), w.now)
	figures.Stats.AddUnfinishedWake(s.Late)
	s.SlackEnd = s.Due + t.due.slack
	s.TimerTask = t.due.relay
	w.consider(t, &s)
}
