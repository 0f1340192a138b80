package result

import (
	"slices"
	"testing"
)

func TestHistogramsAddUpAndAreTakenAway(t *testing.T) {
	a := Histogram{{1, 1}, {5, 2}, {9, 3}}
	b := Histogram{{0, 4}, {5, 5}}
	c := Histogram{{9, 1}, {12, 6}}
	sum := a.Plus(b, nil, c, c)
	if !slices.Equal(sum, Histogram{{0, 4}, {1, 1}, {5, 7}, {9, 5}, {12, 12}}) {
		t.Errorf("the sum is %v", sum)
	}
	rest := a.Plus(b).plus(b, -1)
	if !slices.Equal(rest, a) {
		t.Errorf("adding %v and taking it away leaves %v of %v", b, rest, a)
	}
}
