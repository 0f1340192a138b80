package main

import (
	"maps"
	"math"
	"testing"
	"time"
)

func TestMedians(t *testing.T) {
	got := medians([]figures{{"odd": 9, "even": 4}, {"odd": 1, "even": 1}, {"odd": 2}})
	if want := (figures{"odd": 2, "even": 2.5}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := median(nil); !math.IsNaN(got) {
		t.Errorf("the median of nothing is %v, want NaN", got)
	}
}

func TestMissedShare(t *testing.T) {
	for served, want := range map[int64]float64{0: 1, 750: 0.25, 1000: 0, 1001: 0} {
		if got := missedShare(served, time.Second, time.Millisecond); got != want {
			t.Errorf("%d of 1000 served: got %v, want %v", served, got, want)
		}
	}
}
