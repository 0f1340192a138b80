package main

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

func TestJitterFiguresAndStalls(t *testing.T) {
	const stall = 5 * time.Millisecond
	h := hdrhistogram.New(1, 1e10, 3)
	for _, ns := range []int64{10_000, 4_990_000, 5_000_000, 300_000_000} {
		if err := h.RecordValue(ns); err != nil {
			t.Fatal(err)
		}
	}
	encoded, err := h.Encode(hdrhistogram.V2CompressedEncodingCookieBase)
	if err != nil {
		t.Fatal(err)
	}
	thread, err := parseJitter(fmt.Appendf(nil, `{"threads": [{"cycles": 4, "missed": 12,
		"wake": {"p50_ns": 1, "p90_ns": 2, "p99_ns": 3, "max_ns": 4, "histogram": %q}}]}`, encoded))
	if err != nil {
		t.Fatal(err)
	}
	want := figures{"p50": 1, "p90": 2, "p99": 3, "max": 4, "missed": 0.75, "CPU": 0.5}
	got := thread.figures(thread.Wake, 0.5)
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	stalls, err := thread.Wake.countAtLeast(stall)
	if stalls != 2 || err != nil {
		t.Errorf("got %v stalls and error %v, want 2", stalls, err)
	}
	if _, err := thread.Latency.countAtLeast(stall); err == nil {
		t.Error("an absent histogram passed for one without stalls")
	}
}

func TestIncompleteJitterResultsAreRefused(t *testing.T) {
	for _, text := range []string{
		``,
		`{"threads": []}`,
		`{"threads": [{"cycles": 0}]}`,
		`{"threads": [{"cycles": 9, "wake": {"max_ns": null}}]}`,
		`{"threads": [{"cycles": 9, "wake": {"max_ns": 1}, "dropped": 1}]}`,
	} {
		if _, err := parseJitter([]byte(text)); err == nil {
			t.Errorf("accepted %q", text)
		}
	}
}
