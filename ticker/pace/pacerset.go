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

// A pacerSet holds the pacers that one call must pass, without duplicates. They are sorted by address, which is the lock order.
type pacerSet []*Pacer

// newPacerSet appends pacers to set, and returns the result sorted and without duplicates. It returns an
// error if a pacer is invalid.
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

// A request asks every pacer of a pacerSet to let a count of n go.
type request struct {
	n int64

	// The other fields are only for paced streams, which move their bytes in pieces: see [flow].
	stream    bool          // the request comes from a paced stream
	interval  time.Duration // the time for which the piece was sized; 0 if n is not a piece, and so cannot be reduced
	ioTime    int64         // how long the underlying read or write took since the last turn, in nanoseconds
	continued bool          // the request uses the credit of an earlier turn (see share), and goes to the front of the queue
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
	n   int64   // the count that was granted; only a piece can get less than it requested
	due rt.Time // when the request was due, on the pacer's clock; meaningful only for a set of one pacer
}

// try counts r at every pacer and returns its turn, if all the pacers let r go now. Otherwise ok is false.
// The caller has locked set.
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

// wait blocks until r has been counted at every pacer, and returns r's turn. It returns an error if ctx ends
// first, or if checkDeadline fails.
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
