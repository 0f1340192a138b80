package jitter

import (
	"fmt"
	"strings"

	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/record"
	"github.com/takt/takt/internal/result"
)

// migrate adds the keys "sampling" and "judged" to a result that was saved without them. It derives
// their values mainly from the name of r's method.
func migrate(r *Result) {
	name := string(r.Setup.Method)
	r.Sampling = Sampling{Deadlines: DeadlinesPeriodic}
	if m, err := method.Named(name); err == nil {
		r.Sampling = m.Sampling()
	}
	first := &r.Threads[0]
	switch {
	case r.Setup.Method == Recorded:
		r.Sampling = record.Sampling()
	case name == "cyclictest" || name == "timerlat":
		result.JudgeBy(r, name, "wake")
	case first.Polling != nil && first.Polling.Counter == "hwlat":
		result.JudgeBy(r, "hwlatdetect", "hardware")
	}
	for i := range r.Threads {
		t := &r.Threads[i]
		if r.Sampling.Watched && t.Watched != nil {
			migrateWatched(t)
		}
	}
}

// migrateWatched migrates t, a row of the method Watch. It sets t.Judged if t has no rate, and derives
// the kernel's name for the thread from t.Name.
func migrateWatched(t *Thread) {
	if t.Rate.N == 0 {
		t.Judged = "wake"
	}
	switch {
	case t.Watched.TID != 0:
		t.Watched.Name = strings.TrimSuffix(t.Name, fmt.Sprint("/", t.Watched.TID))
	case t.Name != "other threads":
		t.Watched.Name = strings.TrimPrefix(t.Name, "other ")
	}
}
