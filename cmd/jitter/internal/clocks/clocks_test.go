package clocks

import "testing"

func TestStepsFindTheResolution(t *testing.T) {
	n, now := 0, int64(0)
	resolution, minStep := measureSteps(func() int64 {
		n++
		now += []int64{0, 30, 0, 0, 20, 70, 0}[n%7]
		return now
	})
	if resolution != 10 || minStep != 20 {
		t.Errorf("resolution %d, smallest step %d", resolution, minStep)
	}
}
