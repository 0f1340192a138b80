package pace

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
)

// A slowReadWriter takes every write and fills every read, after a delay that depends on the call's number.
type slowReadWriter struct {
	delay func(call int) time.Duration

	mu      sync.Mutex
	calls   int
	bytesAt map[time.Time]int
}

func (s *slowReadWriter) Read(b []byte) (int, error) { return s.Write(b) }

func (s *slowReadWriter) Write(b []byte) (int, error) {
	s.mu.Lock()
	s.calls++
	delay := s.delay(s.calls)
	s.mu.Unlock()
	time.Sleep(delay)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bytesAt[time.Now()] += len(b)
	return len(b), nil
}

// runStream runs a stream under the pacers until ctx ends.
func (s *slowReadWriter) runStream(ctx context.Context, reading bool, pacers ...*Pacer) {
	move := newWriter(ctx, s, pacers...).Write
	if reading {
		move = newReader(ctx, s, pacers...).Read
	}
	b := make([]byte, 32_000)
	for err := error(nil); err == nil; {
		_, err = move(b)
	}
}

// byteCounts returns the total of the bytes, and the largest number that moved in one instant.
func (s *slowReadWriter) byteCounts() (total, atOnce int) {
	for _, n := range s.bytesAt {
		total += n
		atOnce = max(atOnce, n)
	}
	return total, atOnce
}

func TestAStreamMakesUpItsTransfersToABound(t *testing.T) {
	const rate, length = 1_000_000, 5 * time.Second
	for name, tt := range map[string]struct {
		delay func(call int) time.Duration
		lost  time.Duration
	}{
		"now and then slow": {func(call int) time.Duration { return time.Duration(max(call%100-98, 0)) * 40 * ms }, 0},
		"stuck":             {func(call int) time.Duration { return onlyIf(call == 10, 3*time.Second) }, 2950 * ms},
		"slow for long":     {func(call int) time.Duration { return onlyIf(call <= 300, 11*ms) }, 2950 * ms},
	} {
		for _, reading := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), length)
				defer cancel()
				end := slowReadWriter{delay: tt.delay, bytesAt: map[time.Time]int{}}
				end.runStream(ctx, reading, bubblePacer(rate))
				total, atOnce := end.byteCounts()
				lost := length - ticker.PerSecond(rate).Offset(int64(total))
				if (lost-tt.lost).Abs() > 15*ms || atOnce > rate/20+rate/1000 {
					t.Errorf("%s, reading %v: lost %v, and %d bytes went at once", name, reading, lost, atOnce)
				}
			})
		}
	}
}

func onlyIf(condition bool, d time.Duration) time.Duration {
	if condition {
		return d
	}
	return 0
}

// One stream is stuck, beside many that leave most of the common pacer unused. Then it, or a new one, takes all it can.
func TestAStuckReceiverEarnsNoStreamABurst(t *testing.T) {
	const rate = 10_000_000
	for _, others := range []int{0, 300} {
		for _, newcomer := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
				defer cancel()
				common := bubblePacer(rate)
				end := slowReadWriter{delay: func(call int) time.Duration { return onlyIf(call == 1, 3*time.Second) }, bytesAt: map[time.Time]int{}}
				var group sync.WaitGroup
				for range others {
					group.Go(func() {
						testStream{pacers: []*Pacer{bubblePacer(5000), common}, size: 32_000}.run(ctx, new(countingReadWriter), false)
					})
				}
				group.Go(func() { end.runStream(ctx, false, common) })
				if newcomer {
					time.Sleep(2 * time.Second)
					end.runStream(ctx, false, common)
				}
				group.Wait()
				_, atOnce := end.byteCounts()
				if atOnce > rate/20 {
					t.Errorf("%d other streams, newcomer %v: %d bytes went at once", others, newcomer, atOnce)
				}
			})
		}
	}
}

func TestAPauseBetweenWritesIsNotATransfer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		end := slowReadWriter{delay: func(call int) time.Duration { return onlyIf(call == 1, 40*ms) }, bytesAt: map[time.Time]int{}}
		w := NewWriter(t.Context(), &end, bubblePacer(1e6))
		testenv.Must(w.Write(randomBytes(1000)))
		time.Sleep(10 * ms)
		testenv.Must(w.Write(randomBytes(20_000)))
		_, atOnce := end.byteCounts()
		if atOnce != 1000 {
			t.Errorf("%d bytes went at once", atOnce)
		}
	})
}
