package pace

import (
	"time"

	"github.com/takt/takt/internal/grid"
)

const (
	efficientPieceSize = 32 << 10               // bytes, as io.Copy moves; a larger piece saves little more CPU
	maxPieceSize       = 16 << 20               // bytes, so that a new rate reaches a stream that had no limit
	minCoarseInterval  = 250 * time.Millisecond // the shortest interval at a Coarse pacer
)

// pieceSize returns the bytes that one stream may move in interval, if p's rate is divided equally among streams. The caller holds p.mu.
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

// A share is one flow's part in one pacer.
//
// A pacer serves its waiters one turn at a time, which alone would favour flows with large writes. So a turn is good for a whole piece.
// If a write is smaller than the piece, the unused bytes become credit. The flow can use its credit
// for one interval without queueing again.
type share struct {
	pacer *Pacer

	// pacer.mu guards these.
	credit       int   // bytes that remain of the last turn
	creditExpiry int64 // when the credit expires, on the pacer's clock
}

// A shareState is a snapshot of a share and its pacer.
type shareState struct {
	pieceSize  int     // the bytes that a turn is good for
	credit     int     // bytes that remain of the last turn
	shared     bool    // other callers are waiting to use the pacer, in its queue or in another pacer's
	hasWaiters bool    // some of them are in its own queue
	paused     bool    // the pacer is paused
	hasBurst   bool    // the pacer has a burst, so even bytes that have credit must wait for their tokens
	byteTime   float64 // how long a byte of the share takes, in nanoseconds
}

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

// useCredit takes r.n from the credit. If counted is false, it also counts r at the pacer without a wait, which delays the next caller.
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
