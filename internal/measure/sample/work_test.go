package sample

import (
	"testing"

	"github.com/takt/takt/internal/nosplit"
)

func TestOnlyWorkThatIsFarFromDoneIsAbandoned(t *testing.T) {
	for steps, want := range map[int64]bool{maxStepsToFinish: false, maxStepsToFinish + 1: true} {
		w, s := &Work{Steps: steps}, Sample{Start: nosplit.Now(), Work: None}
		w.Abandon()
		w.Begin(&s)
		for w.Continue(&s) {
		}
		if s.Unfinished != want || (w.stepsLeft > 0) != want || s.Work < 0 {
			t.Errorf("%d of %d steps are left: %+v", w.stepsLeft, steps, s)
		}
	}
}
