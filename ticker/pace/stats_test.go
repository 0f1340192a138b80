package pace

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/takt/takt/internal/engine"
)

func TestPercentilesNeverFlatter(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for range 300 {
		var got tally
		late := make([]int64, 1+r.IntN(300))
		for i := range late {
			late[i] = r.Int64() >> (1 + r.IntN(63))
			got.add(&engine.Message{Late: late[i]})
		}
		slices.Sort(late)
		for p, got := range map[int]time.Duration{50: got.stats().LateP50, 99: got.stats().LateP99, 100: got.stats().LateMax} {
			if want := time.Duration(late[(len(late)*p+99)/100-1]); got < want || got > want+want/32 {
				t.Fatalf("p%d is %d, want %d", p, got, want)
			}
		}
	}
}
