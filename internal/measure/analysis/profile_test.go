package analysis

import (
	"fmt"
	"slices"
	"testing"

	"github.com/takt/takt/internal/measure/cause"
)

func TestAFunctionIsNamedOnlyFromEnoughSamples(t *testing.T) {
	solve, draw := code{function: "solve"}, code{function: "draw"}
	stripped := func(address uint64) code { return code{function: "a.out+offset", binary: "a.out", address: address} }
	inLibrary := func(function string) code { return code{function: function, binary: "libm.so"} }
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
		"far apart, without symbols":     {samples: []code{stripped(1000), stripped(2000), stripped(3000)}, want: "functions of a.out"},
		"several functions of a library": {samples: []code{inLibrary("sin"), inLibrary("cos"), inLibrary("exp")}, want: "functions of libm.so"},
		"half in that library":           {samples: []code{inLibrary("sin"), inLibrary("cos"), draw, solve}},
	} {
		var p profile
		var link cause.Link
		p.name(new(cause.Link), c.earlier)
		p.name(&link, c.samples)
		if link.Function != c.want {
			t.Errorf("%s: got %q", name, link.Function)
		}
	}
}

func TestLaterCyclesNameTheFunctionOfTheFirst(t *testing.T) {
	for later, want := range map[string]string{"solve": "solve", "draw": ""} {
		var p profile
		var first cause.Link
		p.name(&first, []code{{function: "solve"}})
		if first.Function != "" || !p.isUndecided(&first) {
			t.Errorf("one sample has named %q, or has decided that there is no name", first.Function)
		}
		p.name(new(cause.Link), slices.Repeat([]code{{function: later}}, minPooledSamples))
		if first.Function != want || p.isUndecided(&first) {
			t.Errorf("after cycles in %s: got %q", later, first.Function)
		}
	}
}

func TestSeveralCallsOnAFileNameOnlyTheFile(t *testing.T) {
	var link cause.Link
	new(profile).name(&link, []code{{function: "write", file: "/log"}, {function: "write", file: "/log"}, {function: "fsync", file: "/log"}})
	if link.Function != "" || link.File != "/log" {
		t.Errorf("got %q on %q", link.Function, link.File)
	}
}

func TestCodeWithoutSymbolsHasOneNameInAllCycles(t *testing.T) {
	var p profile
	for _, address := range []uint64{0x1000, 0x1010, 0x1020} {
		var link cause.Link
		p.name(&link, slices.Repeat([]code{{function: fmt.Sprintf("a.out+%#x", address), binary: "a.out", address: address}}, minSamples))
		if link.Function != "a.out+0x1000" {
			t.Errorf("a cycle at %#x ran in %q", address, link.Function)
		}
	}
}
