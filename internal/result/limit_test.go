package result

import (
	"strings"
	"testing"
	"time"
)

func TestALimitForOneThreadOnlyLowersTheSpikeThreshold(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"p99=1us":                 0,
		"max=1ms":                 time.Millisecond,
		"servo:max=1ms":           0,
		"servo:max=50us":          50 * time.Microsecond,
		"servo:max=1ms max=2ms":   time.Millisecond,
		"servo:max=1ms max=500us": 500 * time.Microsecond,
	} {
		var limits []Limit
		for word := range strings.FieldsSeq(text) {
			l, err := ParseLimit(word)
			if err != nil {
				t.Fatal(err)
			}
			limits = append(limits, l)
		}
		var got time.Duration
		tightest := TightestMax(limits, false, 100*time.Microsecond)
		if tightest != nil {
			got = *tightest
		}
		if got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}
