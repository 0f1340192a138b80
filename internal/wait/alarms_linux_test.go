package wait

import (
	"testing"
	"time"

	"github.com/takt/takt/internal/nosplit"
)

// Without the alarm, an idle program sleeps for a whole millisecond each time. Noise cannot spoil all of these waits.
func TestTheRuntimeLooksAtItsTimersWhenADescriptorWakesItsPoller(t *testing.T) {
	const wait, tries = 200 * time.Microsecond, 300
	timer := newTimer()
	punctual := 0
	for range tries {
		now := nosplit.Now()
		<-timer.Set(now, now+int64(wait), 0)
		timer.Clear()
		if nosplit.Now()-now < int64(900*time.Microsecond) {
			punctual++
		}
	}
	if punctual < tries/10 {
		t.Errorf("only %d of %d waits ended within the millisecond, so Ticks and Chan are no more precise than time.Ticker", punctual, tries)
	}
}
