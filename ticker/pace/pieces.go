package pace

import (
	"cmp"
	"context"
	"time"
)

// terms are what a flow's shares offer at one moment.
//
// A piece is a round's worth of the smallest share. The pieces on a pacer thus add up
// to a round at most, and flows that take turns there get equal amounts.
type terms struct {
	round    time.Duration
	offers   []offer // one for each share
	smallest offer
	paused   bool // some pacer is
}

// terms appends the offers to room.
func (f *flow) terms(room []offer, round time.Duration) terms {
	t := terms{round: round}
	for i, s := range f.shares {
		o := s.offer(round)
		room = append(room, o)
		t.paused = t.paused || o.paused
		if i == 0 || o.size < t.smallest.size || (o.size == t.smallest.size && o.byteTime > t.smallest.byteTime) {
			t.smallest = o
		}
	}
	t.offers = room
	return t
}

// piece returns how much of n bytes to move next.
func (f *flow) piece(n int, t terms) int {
	switch {
	case f.whole || n <= 1:
		return n
	case t.smallest.shared: // turns are fair only if each is used to the full
		return min(n, cmp.Or(t.smallest.left, t.smallest.size))
	case n <= t.smallest.size:
		return n
	}
	pieces := (n-1)/t.smallest.size + 1 // of even size
	return (n-1)/pieces + 1
}

// covers reports whether an earlier turn is still good for n bytes at the share with this index.
// A turn at the smallest share is good for all, as the others would give more.
func (t terms) covers(index, n int) bool {
	return !t.paused && n <= max(t.offers[index].left, t.smallest.left)
}

// continues reports whether n bytes must wait at a pacer with a burst although an earlier turn there is
// good for them. They then go ahead of its line, unless they would also pass others where they have no turn.
func (t terms) continues(n int) (continued bool) {
	for i, o := range t.offers {
		if t.covers(i, n) {
			continued = continued || o.bounded
		} else if o.queued {
			return false
		}
	}
	return continued
}

// wait blocks until every pacer lets n bytes go, or ctx ends. transfer is how long the last underlying read or write took.
// It returns how many it counted, which is fewer if a rate has fallen since they were cut.
func (f *flow) wait(ctx context.Context, n int, t terms, transfer time.Duration) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	r := request{n: int64(n), stream: true, transfer: int64(transfer), continued: t.continues(n)}
	if !f.whole {
		r.round = t.round
	}
	asked := make(group, 0, usualGroup)
	for i, s := range f.shares {
		if !t.covers(i, n) || t.offers[i].bounded {
			asked = append(asked, s.pacer)
		}
	}
	got, err := asked.wait(ctx, r)
	if err != nil {
		return 0, err
	}
	r.n = got.n
	counted := int(got.n)
	for i, s := range f.shares {
		switch {
		case t.covers(i, n) && (r.continued || !t.offers[i].bounded):
			s.use(r, t.offers[i].bounded)
		case t.offers[i].shared:
			s.keep(t.offers[i].size-counted, t.round)
		}
	}
	if !f.whole {
		f.crowd.note(time.Duration(min(float64(counted)*t.smallest.byteTime, float64(t.round))))
	}
	return counted, nil
}
