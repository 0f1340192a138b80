package clocks

import "testing"

func TestStepsFindTheResolution(t *testing.T) {
	n, now := 0, int64(0)
	common, least := steps(func() int64 {
		n++
		now += []int64{0, 30, 0, 0, 20, 70, 0}[n%7]
		return now
	})
	if common != 10 || least != 20 {
		t.Errorf("resolution %d, least step %d", common, least)
	}
}
