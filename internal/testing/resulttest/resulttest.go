// Package resulttest holds a check that every result must pass, whether it was measured, recorded or imported.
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

// A T is a *testing.T, or the *rapid.T of one case of a property test.
type T interface {
	Helper()
	Errorf(format string, args ...any)
}

// SameVerdictLater checks that saving r as JSON and reading it back does not change its verdict. It judges both copies by r's own
// limits, and then by pseudo-random limits that lie close to r's figures.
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

// randomLimit returns the text of a random limit. Its bound is often within 1 ns of one of r's figures, where rounding would
// show.
func randomLimit(random *rand.Rand, r *result.Result) string {
	t := &r.Threads[random.IntN(len(r.Threads))]
	name := pick(random, "", "", t.Name+":")
	if random.IntN(4) == 0 {
		return name + pick(random, "missed=", "overruns=") + pick(random, "0", "1", "1%", "50%", fmt.Sprint(int64(t.Missed.OrZero())))
	}
	metric := pick(random, "lateness", "lateness", "wake", "work", "finish", "interval")
	bounds := []result.Nanos{0, 1e12, t.UnseenMax, r.Duration}
	d := t.Distribution(metric)
	if d != nil {
		bounds = append(bounds, d.Mean, d.P50, d.P99, d.Max, d.Max)
	}
	key := metric + "." + pick(random, "max", "mean", "p50", "p99", "p99.99")
	if metric == "lateness" {
		key = pick(random, "max", "max", "mean", "p50", "p99", "p99.99", "hardware.max")
	}
	bound := max(int64(pick(random, bounds...).OrZero())+pick[int64](random, -1, 0, 1), 0)
	return fmt.Sprintf("%s%s=%dns", name, key, bound)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
