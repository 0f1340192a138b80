package jitter

import (
	"testing"

	"github.com/takt/takt/ticker"
)

func TestSpikesOnAllCPUs(t *testing.T) {
	thread := func(cpu Count, first, second Nanos) Thread {
		return Thread{CPU: cpu, Rate: ticker.Every(200e3), Spikes: []Spike{{At: first, Latency: 300e3}, {At: second, Latency: 300e3}}}
	}
	threads := []Thread{thread(0, 1e9, 2e9), thread(1, 2e9+200e3, 3e9)}
	(&Result{Threads: threads}).findPatterns()
	a, b := threads[0].Spikes, threads[1].Spikes
	if a[0].AllCPUs || !a[1].AllCPUs || !b[0].AllCPUs || b[1].AllCPUs {
		t.Errorf("%+v", threads)
	}
}
