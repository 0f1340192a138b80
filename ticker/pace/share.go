package pace

import (
	"context"
	"math"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A share is one flow's part in one pacer.
//
// A pacer serves its line turn by turn, which alone would favour flows that write
// much at a time. So a turn is good for a whole piece, and what a small write leaves
// of it can be used for one round without joining the line again.
type share struct {
	pacer *Pacer

	// pacer.mu guards these.
	left  int     // bytes that remain of the last turn
	until rt.Time // when they lapse
}

func perSecond(r ticker.Rate) float64 {
	return float64(r.N) * float64(time.Second) / float64(r.Per)
}

// size returns how many bytes a turn is good for.
func (s *share) size(r ticker.Rate, round time.Duration) int {
	rate := perSecond(r) / float64(max(s.pacer.flows.Load(), 1))
	size := min(rate*round.Seconds(), cheapPiece)
	return int(min(max(size, rate*shortestRound.Seconds(), 1), math.MaxInt32))
}

// wait blocks until the pacer lets n bytes go.
func (s *share) wait(ctx context.Context, n int) error {
	if s.pacer.flows.Load() <= 1 {
		return s.pacer.Wait(ctx, n)
	}
	if s.continueTurn(n) {
		return nil
	}
	if err := s.pacer.Wait(ctx, n); err != nil {
		return err
	}
	s.beginTurn(n)
	return nil
}

// beginTurn notes what is left of a turn after its first n bytes.
func (s *share) beginTurn(n int) {
	p := s.pacer
	round := currentRound()
	p.mu.Lock()
	defer p.mu.Unlock()
	s.left = s.size(p.ledger.rate, round) - n
	s.until = p.clock.Now().Add(round)
}

// continueTurn counts n bytes if the last turn covers them. They delay whoever is next.
func (s *share) continueTurn(n int) bool {
	p := s.pacer
	p.mu.Lock()
	defer p.mu.Unlock()
	if n > s.left || p.waiting == 0 || p.clock.Now() > s.until {
		return false
	}
	s.left -= n
	p.ledger.set(p.ledger.from, grid.Add(p.ledger.count, int64(n)))
	return true
}
