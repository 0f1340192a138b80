package symbols

import (
	"strings"
	"testing"
)

func TestReadableNames(t *testing.T) {
	for raw, want := range map[string]string{
		"mix.constprop.0.isra.0":                      "mix",
		"mix.cold":                                    "mix",
		"_ZN5audio5MixerIiE3mixEi.part.3":             "audio::Mixer::mix",
		"_ZN4core3fmt5write17h0123456789abcdefE":      "core::fmt::write",
		"_ZN3std2io4read17h0123456789abcdefE.llvm.12": "std::io::read",
		"_RNvCs1234_7mycrate3foo":                     "mycrate::foo",
		"_RINvNtC3std3mem8align_ofjE":                 "std::mem::align_of",
		"_Z999":                                       "_Z999",
		"a\xff\x1bb":                                  "a\ufffd\ufffdb",
		strings.Repeat("é", 100):                      strings.Repeat("é", 58) + "…",
	} {
		got := readable(raw, false)
		if got != want {
			t.Errorf("%q became %q, want %q", raw, got, want)
		}
	}
	if readable("main.cold", true) != "main.cold" {
		t.Error("a Go function was taken for a clone")
	}
}

func TestAnAddressIsNamedOnlyWithinASymbol(t *testing.T) {
	var table table
	table.setSymbols([]symbol{
		{10, 20, "__write", false}, {10, 20, "write", false}, {10, 20, "__libc_write", true}, {10, 20, "__GI_write", true},
		{30, 60, "outer", false}, {40, 50, "inner", false},
	})
	for address, want := range map[uint64]string{9: "", 10: "write", 19: "write", 20: "", 45: "inner", 50: "outer", 60: ""} {
		got := table.function(address)
		if got != want {
			t.Errorf("%d is in %q, want %q", address, got, want)
		}
	}
}
