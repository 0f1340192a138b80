package pace

import (
	"time"

	"github.com/takt/takt/internal/grid"
)

const (
	// efficientPieceSize is the size of io.Copy's buffer, in bytes. A larger piece saves little more CPU time.
	efficientPieceSize = 32 << 10
	// maxPieceSize bounds a piece, in bytes, so that a stream at an unlimited rate soon notices a new rate.
	maxPieceSize = 16 << 20
	// minCoarseInterval is the shortest interval for which a Coarse pacer sizes a piece.
	minCoarseInterval = 250 * time.Millisecond
)

// pieceSize returns the size of a stream's piece, in bytes. That is about what one stream may move in interval, if p's rate is
// divided equally among the given number of streams. The caller holds p.mu.
func (p *Pacer) pieceSize(interval time.Duration, streams int) int {
	switch {
	case p.coarse:
		interval = max(interval, minCoarseInterval)
	case p.tail != nil: // p has a Spin, so streams at other pacers do not count
		interval = min(interval, intervalFor(int64(streams)))
	}
	bytesIn := func(d time.Duration) float64 {
		return float64(p.bucket.rate.N) * float64(d) / (float64(p.bucket.rate.Per) * float64(streams))
	}
	size := max(min(bytesIn(interval), efficientPieceSize), bytesIn(minInterval))
	if p.bucket.burst > 0 && p.bucket.rate != Unlimited {
		size = min(size, float64(p.bucket.burst/2)) // the other half holds the tokens that accrue during a late wake-up
	}
	return int(min(max(size, 1), maxPieceSize))
}

// A share is the state of one [flow] (a paced stream) at one of its pacers.
//
// A pacer lets its waiters go one at a time, and each gets one turn. If a turn were one write, flows with large writes would get
// more of the rate. So each turn entitles a flow to a whole piece, of pieceSize bytes. If a write is smaller than that, the unused
// bytes become the flow's credit. For one interval, the flow can use its credit without queueing again.
type share struct {
	pacer *Pacer

	// pacer.mu guards these.
	credit       int   // the unused bytes of the last turn
	creditExpiry int64 // when the credit expires, on the pacer's clock
}

// A shareState is a snapshot of a share and its pacer.
type shareState struct {
	pieceSize  int  // the bytes to which a turn entitles the flow
	credit     int  // the unused bytes of the last turn; 0 if they have expired, or nobody waits at the pacer
	shared     bool // other callers are waiting to use the pacer, in its queue or in another pacer's queue
	hasWaiters bool // the pacer's own queue is not empty
	paused     bool
	hasBurst   bool    // the pacer has a burst, so even bytes that have credit must wait for their tokens
	byteTime   float64 // how long one byte takes at the flow's part of the rate, in nanoseconds
}

// state returns a snapshot of s, with a pieceSize for the given interval.
func (s *share) state(interval time.Duration) shareState {
	p := s.pacer
	p.mu.Lock()
	defer p.mu.Unlock()
	streams := 1 + max(int(p.activeStreams), p.waiters.length())
	state := shareState{
		pieceSize:  p.pieceSize(interval, streams),
		shared:     streams > 1,
		hasWaiters: p.waiters != nil,
		paused:     p.paused,
		hasBurst:   p.bucket.burst > 0,
		byteTime:   p.bucket.timePerCount() * float64(streams),
	}
	if s.credit > 0 && state.hasWaiters && p.now() <= s.creditExpiry {
		state.credit = min(s.credit, state.pieceSize)
	}
	return state
}

// saveCredit sets the share's credit, which expires after interval.
func (s *share) saveCredit(credit int, interval time.Duration) {
	p := s.pacer
	p.mu.Lock()
	defer p.mu.Unlock()
	s.credit = max(credit, 0)
	s.creditExpiry = grid.Add(p.now(), int64(interval))
}

// useCredit subtracts r.n from the credit. counted says whether the pacer has counted r already. If not, useCredit counts r
// without a wait, which delays the pacer's next caller.
func (s *share) useCredit(r request, counted bool) {
	p := s.pacer
	p.mu.Lock()
	defer p.mu.Unlock()
	s.credit = max(s.credit-int(r.n), 0)
	if !counted {
		p.arrive(p.now(), r)
		p.bucket.extend(r.n)
	}
}
