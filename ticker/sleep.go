package ticker

import (
	"context"
	"sync"
	"time"

	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/rt"
)

// shortSleepers are reused, so that a sleep starts with the estimate of the wake latency from earlier sleeps.
var shortSleepers = sync.Pool{New: func() any { return &wait.ShortSleeper{Tail: wait.NewTail(wait.SpinAuto)} }}

// Sleep waits for d, or returns ctx.Err() if ctx ends first. It is never early.
//
// For its last 2 ms, Sleep blocks a thread and ignores ctx, and it ends with a spin as under [SpinAuto]. At most 16
// goroutines block a thread in this way at once; any others are only as precise as time.Sleep. Consecutive sleeps drift,
// so use [Ticks] to keep a rate.
func Sleep(ctx context.Context, d time.Duration) error {
	due := rt.Now().Add(d)
	if d <= 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	if wait.InBubble() {
		return sleepCoarsely(ctx, d)
	}
	if err := sleepCoarsely(ctx, d-wait.ShortSleepLead); err != nil {
		return err
	}
	sleeper := shortSleepers.Get().(*wait.ShortSleeper)
	defer shortSleepers.Put(sleeper)
	if sleeper.SleepUntil(int64(due)) {
		return nil
	}
	return sleepCoarsely(ctx, due.Sub(rt.Now()))
}

// sleepCoarsely waits for d on a Go timer. It returns ctx.Err() if ctx ends first.
func sleepCoarsely(ctx context.Context, d time.Duration) error {
	if d > 0 && !sleep(d, ctx.Done()) {
		return ctx.Err()
	}
	return nil
}
