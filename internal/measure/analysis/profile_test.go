package analysis

import (
	"slices"
	"testing"
)

func TestAFunctionIsNamedOnlyFromEnoughSamples(t *testing.T) {
	solve, draw := code{function: "solve"}, code{function: "draw"}
	stripped := func(address uint64) code { return code{function: "a.out+offset", binary: "a.out", address: address} }
	for name, c := range map[string]struct {
		earlier, samples []code
		want             string
	}{
		"no sample":                      {earlier: slices.Repeat([]code{solve}, 9)},
		"too few":                        {samples: []code{solve, solve}},
		"two of three":                   {samples: []code{solve, draw, solve}, want: "solve"},
		"evenly split":                   {samples: []code{solve, draw, solve, draw}},
		"mostly unknown":                 {samples: []code{solve, {}, {}}},
		"one that earlier cycles repeat": {slices.Repeat([]code{solve}, 5), []code{solve}, "solve"},
		"one that they do not":           {slices.Repeat([]code{solve}, 9), []code{draw}, ""},
		"another function this time":     {slices.Repeat([]code{solve}, 90), []code{draw, draw, draw}, "draw"},
		"near, without symbols":          {samples: []code{stripped(1000), stripped(1010), stripped(990)}, want: "a.out+offset"},
		"far apart, without symbols":     {samples: []code{stripped(1000), stripped(2000), stripped(3000)}},
	} {
		var p pool
		p.add(c.earlier)
		got := p.add(c.samples).function
		if got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
