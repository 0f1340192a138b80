package engine

const (
	// renewEvery is safely below the runtime's time slice of 10 ms.
	renewEvery = 8_000_000
	// A loop that waited this long to get a P back found them all busy. It is
	// better off keeping its own until that is taken, and pauses its renewals.
	noFreeP    = 5_000_000
	renewPause = 1_000_000_000
)

// A renewal keeps the runtime from taking a loop for a goroutine that hogs its P.
//
// The runtime's monitor counts a time slice from the last time that a P started a
// goroutine, sleeps in system calls included. After 10 ms it preempts the loop
// whenever it finds it running, and otherwise takes its P, every 20 µs. Yielding
// would renew the slice, but costs a locked thread two trips through the kernel's
// scheduler. So before one of its sleeps the loop hands its P to another thread,
// with two idle goroutines on it to start. (Two, because the one readied last
// would inherit the old slice.)
type renewal struct {
	spare bool // there are spare Ps, so a long wait was for something else
	next  int64
	pokes chan struct{}
}

func (r *renewal) open() {
	r.pokes = make(chan struct{})
	for range 2 {
		go func() {
			for range r.pokes {
			}
		}()
	}
}

func (r *renewal) close() { close(r.pokes) }

// due reports whether the P must be handed over before the sleep that begins now.
func (r *renewal) due(now int64) bool {
	if now < r.next {
		return false
	}
	r.next = now + renewEvery
	for range 2 {
		select {
		case r.pokes <- struct{}{}:
		default:
		}
	}
	return true
}

// done notes how long the loop took to get a P after handing its own over.
func (r *renewal) done(took int64) {
	if took > noFreeP && !r.spare {
		r.next += renewPause
	}
}
