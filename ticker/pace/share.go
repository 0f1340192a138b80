package pace

import (
	"time"

	"github.com/takt/takt/internal/grid"
)

const (
	cheapPiece   = 32 << 10               // bytes, as io.Copy moves; a larger piece saves little more CPU
	largestPiece = 16 << 20               // bytes, so that a new rate reaches a stream that had no limit
	coarseRound  = 250 * time.Millisecond // the shortest round at a Coarse pacer
)

// pieceSize returns a round's worth of one stream's share, if so many share p. The caller holds p.mu.
func (p *Pacer) pieceSize(round time.Duration, streams int) int {
	switch {
	case p.coarse:
		round = max(round, coarseRound)
	case p.tail != nil: // it was asked for precision, so streams at other pacers do not count
		round = min(round, roundFor(int64(streams)))
	}
	worth := func(d time.Duration) float64 {
		return float64(p.ledger.rate.N) * float64(d) / (float64(p.ledger.rate.Per) * float64(streams))
	}
	size := max(min(worth(round), cheapPiece), worth(shortestRound))
	if p.ledger.burst > 0 && p.ledger.rate != Unlimited {
		size = min(size, float64(p.ledger.burst/2)) // the other half is what a late wake-up can save up
	}
	return int(min(max(size, 1), largestPiece))
}

// A share is one flow's part in one pacer.
//
// A pacer serves its line turn by turn, which alone would favour flows that write
// much at a time. So a turn is good for a whole piece, and what a small write leaves
// of it can be used for one round without joining the line again.
type share struct {
	pacer *Pacer

	// pacer.mu guards these.
	left  int   // bytes that remain of the last turn
	until int64 // when they lapse
}

// An offer is what a share is good for at one moment.
type offer struct {
	size     int     // of a turn, in bytes
	left     int     // of the last turn
	shared   bool    // others are waiting for the pacer, here or at another
	queued   bool    // some of them are in its line
	paused   bool    // the pacer is
	bounded  bool    // it has a burst, so even the rest of a turn must wait for what it takes
	byteTime float64 // how long a byte of the share takes, in nanoseconds
}

func (s *share) offer(round time.Duration) offer {
	p := s.pacer
	p.mu.Lock()
	defer p.mu.Unlock()
	streams := 1 + max(int(p.streams), p.line.length())
	o := offer{
		size:     p.pieceSize(round, streams),
		shared:   streams > 1,
		queued:   p.line != nil,
		paused:   p.paused,
		bounded:  p.ledger.burst > 0,
		byteTime: p.ledger.timePerCount() * float64(streams),
	}
	if s.left > 0 && o.queued && p.now() <= s.until {
		o.left = min(s.left, o.size)
	}
	return o
}

// keep saves the rest of a turn for one round.
func (s *share) keep(left int, round time.Duration) {
	p := s.pacer
	p.mu.Lock()
	defer p.mu.Unlock()
	s.left = max(left, 0)
	s.until = grid.Add(p.now(), int64(round))
}

// use takes r from the rest of the turn. Unless it was counted, it is counted without a wait, and delays whoever is next.
func (s *share) use(r request, counted bool) {
	p := s.pacer
	p.mu.Lock()
	defer p.mu.Unlock()
	s.left = max(s.left-int(r.n), 0)
	if !counted {
		p.arrive(p.now(), r)
		p.ledger.extend(r.n)
	}
}
