package cause

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/takt/takt/internal/result"
)

func spikesAt(times []int64) (spikes []Spike) {
	for _, at := range slices.Sorted(slices.Values(times)) {
		spikes = append(spikes, Spike{At: at / 200e3 * 200e3, Length: 300e3})
	}
	return spikes
}

func TestRecurrenceIsFoundButNotInvented(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	wrong := 0
	for range 300 {
		interval, events := int64(20e6+r.Int64N(64e9)>>r.IntN(10)), 20+r.IntN(200)
		var noise, mixed []int64
		for i, k := range r.Perm(events)[:20] {
			mixed = append(mixed, int64(k)*interval+int64(r.IntN(50e3)))
			if i < 12 {
				mixed = append(mixed, int64(r.Int64N(int64(events)*int64(interval))))
			}
		}
		for range maxSpikes {
			noise = append(noise, int64(r.Int64N(int64(events)*int64(interval))))
		}
		invented := FindRecurrence(spikesAt(noise), 200e3)
		if invented != nil {
			t.Errorf("noise recurs: %+v", invented)
		}
		got := FindRecurrence(spikesAt(mixed), 200e3)
		if got == nil || time.Duration(int64(got.Interval)-interval).Abs() > time.Duration(interval/100) {
			wrong++
			t.Logf("%d events %v apart gave %+v", events, interval, got)
		}
	}
	if wrong > 3 { // with nine events in ten unseen, and noise, it can settle on a multiple
		t.Errorf("%d of 300 are wrong", wrong)
	}
}

func TestLargeSpikesRecurAmongSmallOnes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 7))
	var spikes []Spike
	for i := range int64(6) {
		spikes = append(spikes, Spike{At: i * 251e6, Length: 3e6})
		for j := range int64(4) {
			spikes = append(spikes, Spike{At: i*251e6 + j*60e6 + int64(5e6+r.IntN(50e6)), Length: 100e3})
		}
	}
	got := FindRecurrence(spikes, 200e3)
	if got == nil || *got != (result.Recurrence{Interval: 251e6, Spikes: 6}) {
		t.Errorf("got %+v", got)
	}
}
