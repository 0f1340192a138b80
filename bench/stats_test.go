package main

import (
	"maps"
	"math"
	"testing"
	"time"
)

func TestMedians(t *testing.T) {
	got := medians([]figures{{"odd": 9, "even": 4}, {"odd": 1, "even": 1}, {"odd": 2}})
	want := (figures{"odd": 2, "even": 2.5})
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	empty := median(nil)
	if !math.IsNaN(empty) {
		t.Errorf("the median of nothing is %v, want NaN", empty)
	}
}

func TestMissedShare(t *testing.T) {
	for served, want := range map[int64]float64{0: 1, 750: 0.25, 1000: 0, 1001: 0} {
		got := missedShare(served, time.Second, time.Millisecond)
		if got != want {
			t.Errorf("%d of 1000 served: got %v, want %v", served, got, want)
		}
	}
}
