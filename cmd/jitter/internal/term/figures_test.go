package term

import "testing"

func TestPercentNeverRoundsToNoneOrAll(t *testing.T) {
	for part, want := range map[float64]string{0: "0%", 1: "<0.001%", 12_345: "1.2%", 999_999: "99.9%", 1e6: "100%"} {
		got := Percent(part, 1e6)
		if got != want {
			t.Errorf("%v in a million is %s", part, got)
		}
	}
}
