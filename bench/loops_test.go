package main

import (
	"testing"
	"time"
)

func TestP99CountsTheSkippedDeadlines(t *testing.T) {
	const ms = time.Millisecond
	// Of 1000 deadlines, 10 may wait longer. Those of the stalls wait 1 to 30 ms, and 1 to 5 ms.
	for _, c := range []struct {
		stalls []int64
		want   time.Duration
	}{{nil, 0}, {[]int64{5, 5}, 0}, {[]int64{30, 5}, 20 * ms}, {[]int64{30, 30}, 25 * ms}} {
		counter := tickCounter{window: time.Second, period: ms, longestGap: 31 * ms, stalls: c.stalls}
		got := counter.p99()
		if got != c.want {
			t.Errorf("stalls %v: p99 is %v, want %v", c.stalls, got, c.want)
		}
	}
}
