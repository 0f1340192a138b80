package pace

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker/pace/internal/send"
)

func TestPercentilesAreNeverTooLow(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		var got statsCollector
		late := rapid.SliceOfN(rapid.Int64Range(0, 1<<62), 1, 300).Draw(t, "late")
		for _, ns := range late {
			got.add(&send.Message{Late: ns})
		}
		slices.Sort(late)
		for p, got := range map[int]time.Duration{50: got.snapshot().LateP50, 99: got.snapshot().LateP99, 100: got.snapshot().LateMax} {
			want := time.Duration(late[(len(late)*p+99)/100-1])
			if got < want || got > want+want/32 {
				t.Fatalf("p%d is %d, want %d", p, got, want)
			}
		}
	})
}
