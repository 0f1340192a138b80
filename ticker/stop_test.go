package ticker

import (
	"errors"
	"fmt"
	"testing"
)

func TestRunReturnsWhatIsJoinedWithStop(t *testing.T) {
	a, b := errors.New("a"), errors.New("b")
	for _, tt := range []struct {
		returned error
		want     string
	}{
		{Stop, "<nil>"},
		{fmt.Errorf("done: %w", Stop), "<nil>"},
		{errors.Join(nil, Stop, fmt.Errorf("done: %w", Stop)), "<nil>"},
		{errors.Join(a, Stop), "a"},
		{errors.Join(errors.Join(Stop, a), b), "a\nb"},
		{fmt.Errorf("%w: %w", Stop, a), "a"},
		{fmt.Errorf("close: %w", errors.Join(a, Stop)), "close: a\nticker: stop"},
	} {
		l := &Loop{Clock: NewSimClock(0)}
		at(l, 0, func() error { return tt.returned })
		if err := l.Run(t.Context()); fmt.Sprint(err) != tt.want || errors.Is(err, a) != errors.Is(tt.returned, a) {
			t.Errorf("%q gave %q, want %q", tt.returned, fmt.Sprint(err), tt.want)
		}
	}
}
