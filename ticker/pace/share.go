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

// shared reports whether other flows use the pacer now.
func (s *share) shared() bool { return s.pacer.flows.Load() > 1 }

// wait blocks until the pacer gives a turn, which begins with n bytes. If coarse, it may wait on Go's timers.
func (s *share) wait(ctx context.Context, n int, coarse bool) error {
	p := s.pacer
	admit := func(now int64) bool {
		if !p.ledger.admit(now, int64(n)) {
			return false
		}
		s.left = 0
		if s.shared() {
			round := currentRound()
			s.left = max(s.size(p.ledger.rate, round)-n, 0)
			s.until = rt.Time(now).Add(round)
		}
		return true
	}
	p.mu.Lock()
	if p.waiting == 0 && admit(int64(p.clock.Now())) {
		p.mu.Unlock()
		return nil
	}
	_, err := p.await(ctx, p.coarse || (coarse && p.mayBeCoarse()), admit)
	return err
}

// mayBeCoarse reports whether p makes up for Go's timers, and was not asked to spin.
func (p *Pacer) mayBeCoarse() bool {
	return !p.spins && (p.ledger.makeUp == byDemand || p.ledger.makeUp >= minAbsence)
}

// restOfTurn returns how many bytes the last turn is still good for.
func (s *share) restOfTurn() int {
	s.pacer.mu.Lock()
	defer s.pacer.mu.Unlock()
	if s.left == 0 || s.pacer.waiting == 0 || s.pacer.clock.Now() > s.until {
		return 0
	}
	return s.left
}

// charge counts n bytes without a wait. They delay whoever is next.
func (s *share) charge(n int) {
	p := s.pacer
	p.mu.Lock()
	defer p.mu.Unlock()
	s.left = max(s.left-n, 0)
	p.ledger.set(p.ledger.from, grid.Add(p.ledger.count, int64(n)))
}
