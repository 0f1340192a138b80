package pace

import (
	"time"

	"github.com/takt/takt/internal/grid"
)

// This file decides which lost time a pacer makes up. Time is owed to the callers while a turn
// is due and not taken. An absence is time in which nobody asks, and the latest turn is over.

const (
	// defaultMakeUp, as a ledger's makeUp, stands for a Config without a MakeUp.
	defaultMakeUp = -1
	// maxStall is the most that is then made up. It covers a wait behind some dozens of busy
	// goroutines, each with a time slice of 10 ms.
	maxStall = int64(500 * time.Millisecond)
	// maxTransfer is the most that is made up of a stream's underlying reads and writes.
	maxTransfer = int64(50 * time.Millisecond)
	// longAbsence is how long callers can be absent in all, before they have caught up, and still be owed anything. It is
	// shorter than a frame of video, so that a stall does not bunch later frames.
	longAbsence = int64(5 * time.Millisecond)
)

// maxOwed returns the most lost time that is made up, beyond the burst.
func (l *ledger) maxOwed() int64 {
	switch {
	case l.makeUp != defaultMakeUp:
		return l.makeUp
	case l.burst > 0:
		return 0
	}
	return maxStall
}

// arrive notes that a caller has come with r while nobody was waiting, and gives up what is not to be made up.
func (l *ledger) arrive(now int64, r request) {
	if now <= l.next {
		l.absent = 0
		return
	}
	absence, owed := l.endAbsence(now)
	transfer := min(r.transfer, absence)
	l.absent = grid.Add(l.absent, absence-transfer)
	switch {
	case l.absent > longAbsence:
		l.absent = 0
		owed = 0
	case transfer > maxTransfer:
		owed = l.transferLimit(r.n)
	case transfer > 0:
		owed = max(owed, min(owed+transfer, l.transferLimit(r.n)))
	}
	l.keep(now, owed, absence)
}

// transferLimit returns how much a stream with pieces of n can be owed for its transfers.
// The piece that was held up and the next one go at once in any case, so they count too.
func (l *ledger) transferLimit(n int64) int64 {
	return max(maxTransfer-int64(l.rate.Offset(grid.Add(n, n))), 0)
}

// comeBack is arrive for a caller who has been waiting at another pacer. That wait is made up, to at most limit.
func (l *ledger) comeBack(now, limit int64) {
	if now > l.next {
		absence, owed := l.endAbsence(now)
		l.keep(now, max(owed, limit), absence)
	}
}

// endAbsence returns the length of the absence that ends now, and what was owed when it began.
func (l *ledger) endAbsence(now int64) (absence, owed int64) {
	turnOver := grid.Add(l.wentAt, l.turn)
	began := min(max(turnOver, l.next, l.askedAt), now)
	l.askedAt = now
	return grid.Sub(now, began), grid.Sub(began, l.next)
}

// keep leaves owed to be made up after an absence, unless a MakeUp or a burst decides that.
func (l *ledger) keep(now, owed, absence int64) {
	kept := l.maxOwed()
	if l.makeUp == defaultMakeUp {
		kept = min(kept, owed)
	}
	l.giveUp(now, kept, absence)
}

// giveUp leaves at most kept owed. Up to idle of what that loses was an absence.
func (l *ledger) giveUp(now, kept, idle int64) {
	owed := grid.Sub(now, l.next)
	if owed > kept {
		l.lost.add(owed-kept, idle)
		l.restart(now - kept)
	}
}
