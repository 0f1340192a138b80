package analysis

import (
	"fmt"
	"slices"
	"testing"

	"github.com/takt/takt/internal/measure/cause"
)

func TestAFunctionIsNamedOnlyFromEnoughSamples(t *testing.T) {
	solve, draw := codePlace{function: "solve"}, codePlace{function: "draw"}
	stripped := func(address uint64) codePlace {
		return codePlace{function: "a.out+offset", binary: "a.out", address: address}
	}
	inLibrary := func(function string) codePlace { return codePlace{function: function, binary: "libm.so"} }
	for name, c := range map[string]struct {
		earlier, samples []codePlace
		want             string
	}{
		"no sample":                      {earlier: slices.Repeat([]codePlace{solve}, 9)},
		"too few":                        {samples: []codePlace{solve, solve}},
		"two of three":                   {samples: []codePlace{solve, draw, solve}, want: "solve"},
		"evenly split":                   {samples: []codePlace{solve, draw, solve, draw}},
		"mostly unknown":                 {samples: []codePlace{solve, {}, {}}},
		"one that earlier cycles repeat": {slices.Repeat([]codePlace{solve}, 5), []codePlace{solve}, "solve"},
		"one that they do not":           {slices.Repeat([]codePlace{solve}, 9), []codePlace{draw}, ""},
		"another function this time":     {slices.Repeat([]codePlace{solve}, 90), []codePlace{draw, draw, draw}, "draw"},
		"near, without symbols":          {samples: []codePlace{stripped(1000), stripped(1010), stripped(990)}, want: "a.out+offset"},
		"far apart, without symbols":     {samples: []codePlace{stripped(1000), stripped(2000), stripped(3000)}, want: "functions of a.out"},
		"several functions of a library": {
			samples: []codePlace{inLibrary("sin"), inLibrary("cos"), inLibrary("exp"), solve}, want: "functions of libm.so",
		},
		"half in that library": {samples: []codePlace{inLibrary("sin"), inLibrary("cos"), draw, solve}},
	} {
		var p profile
		var link cause.Link
		p.nameLink(new(cause.Link), c.earlier, nil)
		p.nameLink(&link, c.samples, nil)
		if link.Function != c.want {
			t.Errorf("%s: got %q", name, link.Function)
		}
	}
}

func TestLaterCyclesNameTheFunctionOfTheFirst(t *testing.T) {
	for later, want := range map[string]string{"solve": "solve", "draw": ""} {
		var p profile
		var first cause.Link
		p.nameLink(&first, []codePlace{{function: "solve"}}, nil)
		if first.Function != "" || !p.isUndecided(&first) {
			t.Errorf("one sample has named %q, or has decided that there is no name", first.Function)
		}
		p.nameLink(new(cause.Link), slices.Repeat([]codePlace{{function: later}}, minPooledSamples), nil)
		if first.Function != want || p.isUndecided(&first) {
			t.Errorf("after cycles in %s: got %q", later, first.Function)
		}
	}
}

func TestSeveralCallsOnAFileNameOnlyTheFile(t *testing.T) {
	var link cause.Link
	samples := []codePlace{{function: "write", file: "/log"}, {function: "write", file: "/log"}, {function: "fsync", file: "/log"}}
	new(profile).nameLink(&link, samples, nil)
	if link.Function != "" || link.File != "/log" {
		t.Errorf("got %q on %q", link.Function, link.File)
	}
}

func TestCodeWithoutSymbolsHasOneNameInAllCycles(t *testing.T) {
	var p profile
	for _, address := range []uint64{0x1000, 0x1010, 0x1020} {
		var link cause.Link
		place := codePlace{function: fmt.Sprintf("a.out+%#x", address), binary: "a.out", address: address}
		p.nameLink(&link, slices.Repeat([]codePlace{place}, minSamples), nil)
		if link.Function != "a.out+0x1000" {
			t.Errorf("a cycle at %#x ran in %q", address, link.Function)
		}
	}
}

func TestUsualWorkIsNoCulprit(t *testing.T) {
	filter, replan := codePlace{function: "filter"}, codePlace{function: "replan"}
	for name, c := range map[string]struct {
		samples, usual []codePlace
		want           string
	}{
		"other work comes first":        {[]codePlace{replan, filter}, []codePlace{filter}, "replan"},
		"other work comes last":         {[]codePlace{filter, replan}, []codePlace{filter}, "replan"},
		"the usual work takes longer":   {[]codePlace{filter, filter}, []codePlace{filter}, "filter"},
		"a small usual function grows":  {[]codePlace{filter, replan}, append(slices.Repeat([]codePlace{filter}, 7), replan), "replan"},
		"the usual work has no samples": {[]codePlace{replan, filter}, nil, ""},
		"both functions are usual, too": {[]codePlace{replan, filter}, []codePlace{filter, replan}, ""},
	} {
		var p profile
		links := slices.Repeat([]cause.Link{{To: 8e6, UsualWork: 4e6}}, 5)
		for i := range links {
			p.nameLink(&links[i], c.samples, c.usual)
		}
		for i := range links {
			if links[i].Function != c.want {
				t.Errorf("%s: cycle %d ran in %q", name, i, links[i].Function)
			}
		}
	}
}

func TestAFunctionForAnySystemCallGetsAPlainName(t *testing.T) {
	for function, want := range map[string]string{
		"internal/runtime/syscall/linux.Syscall6": anyCall,
		"runtime/internal/syscall.Syscall6":       anyCall,
		"syscall":                                 anyCall,
		"fsync":                                   "fsync",
		"trace_syscall":                           "trace_syscall",
	} {
		if plainName(function) != want {
			t.Errorf("%s is called %q", function, plainName(function))
		}
	}
}
