package pace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/takt/takt/rt"
)

// maxStackPacers is how many pacers a call can name without an allocation.
const maxStackPacers = 4

// A pacerSet is the pacers of one call, without duplicates, in the order in which to lock them.
type pacerSet []*Pacer

// newPacerSet appends pacers to set, sorts it, and removes duplicates.
func newPacerSet(set pacerSet, pacers []*Pacer) (pacerSet, error) {
	for _, p := range pacers {
		if err := p.checkValid(); err != nil {
			return nil, err
		}
	}
	set = append(set, pacers...)
	slices.SortFunc(set, func(a, b *Pacer) int {
		return cmp.Compare(uintptr(unsafe.Pointer(a)), uintptr(unsafe.Pointer(b))) // Go does not move what is on its heap
	})
	return slices.Compact(set), nil
}

func (set pacerSet) lock() {
	for _, p := range set {
		p.mu.Lock()
	}
}

func (set pacerSet) unlock() {
	for _, p := range set {
		p.mu.Unlock()
	}
}

// A request is what a caller asks of a pacerSet: a count of n.
type request struct {
	n int64

	// The rest is only for streams.
	stream    bool
	interval  time.Duration // if n is a piece, the interval for which it was sized; otherwise 0
	transfer  int64         // how long the underlying read or write took since the last turn, in nanoseconds
	continued bool          // the request uses the credit of an earlier turn, and goes to the front of the queue
}

func (r request) isPiece() bool { return r.interval > 0 }

// shrinkPiece makes a piece smaller if a rate has fallen since the piece was sized. The caller has locked set.
func (r *request) shrinkPiece(set pacerSet) {
	if r.isPiece() {
		for _, p := range set {
			r.n = min(r.n, int64(p.pieceSize(r.interval, 1)))
		}
	}
}

// A turn is a granted request.
type turn struct {
	n   int64   // the count granted; only a piece can get less than it asked for
	due rt.Time // meaningful only for a single pacer
}

// try counts r at every pacer, if all of them let it go now. The caller has locked set.
func (set pacerSet) try(r request) (t turn, ok bool) {
	r.shrinkPiece(set)
	times := make([]int64, 0, maxStackPacers)
	for _, p := range set {
		now := p.now()
		if !p.mayGoNow(now, r) {
			return turn{}, false
		}
		times = append(times, now)
	}
	for i, p := range set {
		t.due = rt.Time(min(p.take(times[i], r), times[i]))
	}
	t.n = r.n
	return t, true
}

// wait blocks until r has been counted at every pacer, or ctx ends.
func (set pacerSet) wait(ctx context.Context, r request) (turn, error) {
	set.lock()
	t, ok := set.try(r)
	if ok {
		set.unlock()
		return t, nil
	}
	if err := set.checkDeadline(ctx, r); err != nil {
		set.unlock()
		return turn{}, err
	}
	w := newWaiter(set, r)
	defer w.release()
	return w.wait(ctx)
}

// checkDeadline returns an error if a pacer with a burst cannot let r go before the deadline of ctx. The caller has locked set.
func (set pacerSet) checkDeadline(ctx context.Context, r request) error {
	deadline, ok := ctx.Deadline()
	if !ok || r.stream { // a stream can move some bytes before the deadline, so it fails only when ctx ends
		return nil
	}
	for _, p := range set {
		if p.bucket.burst == 0 || !p.followsPackageTime() {
			continue
		}
		delay := p.delay(p.now(), r.n)
		if delay > time.Until(deadline) {
			return fmt.Errorf("pace: a wait of %v would outlast the context: %w", delay, context.DeadlineExceeded)
		}
	}
	return nil
}
