package wait

import "testing"

func TestGuardRestsATenthOfEvery10ms(t *testing.T) {
	for _, busy := range []int64{100, 85} { // percent
		var g Guard
		var rests []int64
		for now, cpu := int64(12345), int64(0); now < 1e9; now, cpu = now+1000, cpu+10*busy {
			if now >= g.nextCheck {
				until := g.check(now, cpu)
				if until != 0 {
					rests, now = append(rests, now), until+20e3
				}
			}
		}
		if (busy == 100) != (len(rests) > 100) || (busy < 100 && len(rests) > 0) {
			t.Fatalf("%d%% busy: %d rests", busy, len(rests))
		}
		for i := 1; i < len(rests); i++ {
			gap := rests[i] - rests[i-1]
			if gap > 9e6 {
				t.Fatalf("%d ns between rests", gap)
			}
		}
	}
}
