package cause

import (
	"testing"

	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/ticker"
)

func TestSpikesOnAllCPUs(t *testing.T) {
	thread := func(cpu result.Count, first, second result.Nanos) result.Thread {
		spikes := []result.Spike{{At: first, Latency: 300e3}, {At: second, Latency: 300e3}}
		return result.Thread{CPU: cpu, Rate: ticker.Every(200e3), Spikes: spikes}
	}
	threads := []result.Thread{thread(0, 1e9, 2e9), thread(1, 2e9+200e3, 3e9)}
	FindPatterns(&result.Result{Threads: threads})
	a, b := threads[0].Spikes, threads[1].Spikes
	if a[0].AllCPUs || !a[1].AllCPUs || !b[0].AllCPUs || b[1].AllCPUs {
		t.Errorf("%+v", threads)
	}
}
