package result

import "testing"

func TestAnUnknownFigureIsNeverTakenForANumber(t *testing.T) {
	for _, tt := range []struct {
		count, orZero, plusOne Count
		known, positive        bool
	}{
		{Unknown, 0, Unknown, false, false},
		{0, 0, 1, true, false},
		{-3, -3, -2, true, false},
		{7, 7, 8, true, true},
	} {
		c := tt.count
		if c.Known() != tt.known || c.Positive() != tt.positive || c.OrZero() != tt.orZero {
			t.Errorf("count %v: known %v, positive %v, or zero %v", c, c.Known(), c.Positive(), c.OrZero())
		}
		if c.Plus(1) != tt.plusOne || Count(1).Plus(c) != tt.plusOne {
			t.Errorf("%v plus 1 is %v, and the other way round %v", c, c.Plus(1), Count(1).Plus(c))
		}
		n := Nanos(c)
		if n.Known() != tt.known || n.Positive() != tt.positive || n.OrZero() != Nanos(tt.orZero) {
			t.Errorf("time %v: known %v, positive %v, or zero %v", n, n.Known(), n.Positive(), n.OrZero())
		}
	}
}
