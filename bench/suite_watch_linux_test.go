package main

import (
	"maps"
	"testing"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

func TestAgreementTakesTheFIFOThreadAndDropsSigns(t *testing.T) {
	result := jitter.Result{Ending: jitter.Disturbed, Threads: []jitter.Thread{
		{Policy: rt.Other, Wake: jitter.Distribution{Count: 7}},
		{Policy: rt.FIFO, Wake: jitter.Distribution{Count: 99, P50: 10, Max: 55}},
	}}
	want := figures{"own count": 100, "seen": 99, "count differs": 0.01, "incomplete": 1, "void": 1}
	got, err := selfReport{Count: 100, P50: 12, Max: -3}.compareWith(result)
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("with a negative maximum: got %v and %v, want %v", got, err, want)
	}

	maps.Copy(want, figures{"own p50": 12, "p50 differs": 2, "own max": 50, "max differs": 5, "void": 0})
	got, err = selfReport{Count: 100, P50: 12, Max: 50}.compareWith(result)
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestTotalsKeepAFaultOfOneRound(t *testing.T) {
	got := totals([]figures{{"lost": 0, "p50": 1}, {"lost": 4, "p50": 1}, {"lost": 0}}, []string{"lost", "never measured"})
	if !maps.Equal(got, figures{"lost": 4}) {
		t.Errorf("got %v, want only 4 lost", got)
	}
}
