package pace

import (
	"cmp"
	"context"
	"time"
)

// A flowState is a snapshot of a [flow]'s shares, which are its parts in the rates of its pacers. The flow sizes its next
// piece from this snapshot.
//
// A piece holds the bytes that the smallest share allows in one interval. So one piece from each flow at a pacer takes at most one
// interval in total, and flows that take turns at that pacer get equal amounts.
type flowState struct {
	interval time.Duration // the time in which each active flow should move one piece: see streamCounter
	shares   []shareState  // the state of each of flow.shares, in the same order
	smallest shareState    // the share with the smallest pieceSize; among equals, the slowest
	paused   bool          // at least one of the pacers is paused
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
	case fs.smallest.shared: // other callers compete, and turns are fair only if each moves a whole piece
		return min(n, cmp.Or(fs.smallest.credit, fs.smallest.pieceSize))
	case n <= fs.smallest.pieceSize:
		return n
	}
	pieces := (n-1)/fs.smallest.pieceSize + 1 // split n into this many pieces of about equal size
	return (n-1)/pieces + 1
}

// hasCredit reports whether the share at index has credit for n bytes. Credit is the unused part of an earlier turn: see [share].
// Credit at the smallest share is valid at every share, because the other shares would allow more bytes.
func (fs flowState) hasCredit(index, n int) bool {
	return !fs.paused && n <= max(fs.shares[index].credit, fs.smallest.credit)
}

// continues reports whether a request for n bytes continues an earlier turn, and so goes to the front of the wait queues. That is
// the case if the flow has credit at a pacer with a burst, where it must still wait for tokens. continues reports false if the
// request would also overtake waiters at a pacer where the flow has no credit.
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

// wait blocks until every pacer lets n bytes go, or ctx ends. ioTime is how long the last underlying read or write took.
// wait returns the number of bytes that it counted, which is below n if a rate has fallen since the piece was sized.
func (f *flow) wait(ctx context.Context, n int, fs flowState, ioTime time.Duration) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	r := request{n: int64(n), stream: true, ioTime: int64(ioTime), continued: fs.continues(n)}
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
