package pace

import (
	"cmp"
	"context"
	"time"
)

// A flowState is a snapshot of all the shares of a flow, from which the next piece is sized.
//
// A piece is what the smallest share allows in one interval. The pieces at a pacer thus add up to one
// interval at most, and flows that take turns there get equal amounts.
type flowState struct {
	interval time.Duration
	shares   []shareState // one for each of flow.shares
	smallest shareState
	paused   bool // at least one of the pacers is paused
}

// state returns a snapshot of f's shares. It appends the shares' states to buf, so that the caller can keep the states on its stack.
func (f *flow) state(buf []shareState, interval time.Duration) flowState {
	fs := flowState{interval: interval}
	for i, s := range f.shares {
		st := s.state(interval)
		buf = append(buf, st)
		fs.paused = fs.paused || st.paused
		if i == 0 || st.pieceSize < fs.smallest.pieceSize || (st.pieceSize == fs.smallest.pieceSize && st.byteTime > fs.smallest.byteTime) {
			fs.smallest = st
		}
	}
	fs.shares = buf
	return fs
}

// nextPieceSize returns how many of n bytes to move next.
func (f *flow) nextPieceSize(n int, fs flowState) int {
	switch {
	case f.datagrams || n <= 1:
		return n
	case fs.smallest.shared: // turns are fair only if each is used to the full
		return min(n, cmp.Or(fs.smallest.credit, fs.smallest.pieceSize))
	case n <= fs.smallest.pieceSize:
		return n
	}
	pieces := (n-1)/fs.smallest.pieceSize + 1 // of even size
	return (n-1)/pieces + 1
}

// hasCredit reports whether the share at index has credit for n bytes. Credit at the smallest share is
// valid at every share, because the other shares would allow more bytes.
func (fs flowState) hasCredit(index, n int) bool {
	return !fs.paused && n <= max(fs.shares[index].credit, fs.smallest.credit)
}

// continues reports whether n bytes must wait at a pacer with a burst although they have credit there.
// The request then goes to the front of that pacer's queue. continues reports false if the request
// would also overtake waiters at a pacer where the flow has no credit.
func (fs flowState) continues(n int) (continued bool) {
	for i, state := range fs.shares {
		if fs.hasCredit(i, n) {
			continued = continued || state.hasBurst
		} else if state.hasWaiters {
			return false
		}
	}
	return continued
}

// wait blocks until every pacer lets n bytes go, or ctx ends. transfer is how long the last underlying read or write took.
// wait returns the number of bytes that it counted, which is below n if a rate has fallen since the piece was sized.
func (f *flow) wait(ctx context.Context, n int, fs flowState, transfer time.Duration) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	r := request{n: int64(n), stream: true, transfer: int64(transfer), continued: fs.continues(n)}
	if !f.datagrams {
		r.interval = fs.interval
	}
	toWaitFor := make(pacerSet, 0, maxStackPacers)
	for i, s := range f.shares {
		if !fs.hasCredit(i, n) || fs.shares[i].hasBurst {
			toWaitFor = append(toWaitFor, s.pacer)
		}
	}
	got, err := toWaitFor.wait(ctx, r)
	if err != nil {
		return 0, err
	}
	r.n = got.n
	counted := int(got.n)
	for i, s := range f.shares {
		switch {
		case fs.hasCredit(i, n) && (r.continued || !fs.shares[i].hasBurst):
			s.useCredit(r, fs.shares[i].hasBurst)
		case fs.shares[i].shared:
			s.saveCredit(fs.shares[i].pieceSize-counted, fs.interval)
		}
	}
	if !f.datagrams {
		f.counter.addPiece(time.Duration(min(float64(counted)*fs.smallest.byteTime, float64(fs.interval))))
	}
	return counted, nil
}
