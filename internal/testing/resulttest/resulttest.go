// Package resulttest holds the test that the results of every producer must pass.
package resulttest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/testing/testenv"
)

// A T is a test, or one case of a property.
type T interface {
	Helper()
	Errorf(format string, args ...any)
}

// SameVerdictLater checks that r, once saved and read again, gets the verdicts that it gets now: by its own limits,
// and by seeded random ones that lie around its figures.
func SameVerdictLater(t T, r *result.Result) {
	t.Helper()
	now := *r
	now.Judge(result.LimitsOf(r)...)
	later, err := result.Decode(bytes.NewReader(testenv.Must(json.Marshal(&now))))
	if err == nil {
		err = result.Check(later)
	}
	if err != nil {
		t.Errorf("the saved result does not open: %v", err)
		return
	}
	random := rand.New(rand.NewPCG(1, 2))
	limits := result.LimitsOf(r)
	for range 200 {
		now.Judge(limits...)
		later.Judge(limits...)
		if now.Verdict != later.Verdict || !slices.Equal(now.Limits, later.Limits) {
			t.Errorf("now it is %s, with %v; later it is %s, with %v and %q", now.Verdict, now.Limits, later.Verdict, later.Limits, later.Notes)
			return
		}
		limits = []result.Limit{testenv.Must(result.ParseLimit(randomLimit(random, r)))}
	}
}

func randomLimit(random *rand.Rand, r *result.Result) string {
	t := &r.Threads[random.IntN(len(r.Threads))]
	name := pick(random, "", "", t.Name+":")
	if random.IntN(4) == 0 {
		return name + pick(random, "missed=", "overruns=") + pick(random, "0", "1", "1%", "50%", fmt.Sprint(int64(t.Missed.OrZero())))
	}
	of := pick(random, "lateness", "lateness", "wake", "work", "finish", "interval")
	bounds := []result.Nanos{0, 1e12, t.UnseenMax, r.Duration}
	d := t.Distribution(of)
	if d != nil {
		bounds = append(bounds, d.Mean, d.P50, d.P99, d.Max, d.Max)
	}
	key := of + "." + pick(random, "max", "mean", "p50", "p99", "p99.99")
	if of == "lateness" {
		key = pick(random, "max", "max", "mean", "p50", "p99", "p99.99", "hardware.max")
	}
	bound := max(int64(pick(random, bounds...).OrZero())+pick[int64](random, -1, 0, 1), 0)
	return fmt.Sprintf("%s%s=%dns", name, key, bound)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
