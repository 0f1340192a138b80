package watch

import (
	"fmt"
	"time"

	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/units"
)

const (
	// Patience is how long after the window a thread may take to serve its last deadline, and how long a loop may be silent before it exits.
	Patience = time.Second
	// mostSilent bounds the notes on threads that fell silent.
	mostSilent = 3
)

// Owed reports whether some thread has yet to serve a deadline of the window.
func (w *Watcher) Owed() bool {
	for _, t := range w.members.threads {
		if w.counts(t) && (w.isOverdue(t) || w.isUnserved(t) || t.loopsBefore(w.end)) {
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

// loopsBefore reports whether a thread's grid has a deadline before some time that it has not come to.
func (t *thread) loopsBefore(at int64) bool {
	s := &t.schedule
	return s.holds() && s.last != (cycle{}) && s.last.due+s.period < at && len(s.unsettled) == 0
}

// noteSilence takes a thread that has exited, or that the watch has given up on. A loop that has
// stopped waiting may be over, or may be stuck. The record does not tell which, so it cannot pass.
func (w *Watcher) noteSilence(t *thread, at int64) {
	silence := at - t.activeAt
	if t.row != nil && t.loopsBefore(min(at-int64(Patience), w.end)) && silence > int64(Patience) && t.sleep == 0 {
		w.addSilent("%s had a period of %s, but made no timed wait in its last %s.", t.name, short(t.schedule.period), short(silence))
	}
}

func (w *Watcher) addSilent(format string, args ...any) {
	if len(w.silent) < mostSilent {
		w.silent = append(w.silent, fmt.Sprintf(format, args...))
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
			w.addSilent("The timer of %s was due within the run, and had not expired %s after its end.", t.name, short(w.now-w.end))
		default:
			w.noteSilence(t, w.now)
		}
	}
	w.analysis.ExplainRoaming(w.used, int64(Patience), 0)
	for _, r := range w.Rows() {
		notes = append(notes, r.Figures.Notes(r.Name)...)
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
	figures := w.rowOf(t).settled()
	s := figures.Charge(account.OwedOnce(t.due.due, w.end), w.now)
	figures.Stats.AddUnfinishedWake(s.Late)
	s.SlackEnd = s.Due + t.due.slack
	s.Relay = t.due.relay
	w.consider(t, &s)
}
