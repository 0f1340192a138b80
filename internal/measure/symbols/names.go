package symbols

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/ianlancetaylor/demangle"
)

const maxName = 120 // the maximum length of a returned name, in bytes

// cloneSuffixes matches what compilers append to the names of a function's copies and parts.
var cloneSuffixes = regexp.MustCompile(`(\.(constprop|isra|part|cold|clone|lto_priv|localalias|llvm|__uniq|specialized)(\.\d+)*)+$`)

// readable returns the symbol name raw as a programmer would write it: demangled, and without the compiler's suffixes. isGo says that
// raw comes from a Go program, where ".cold" in "main.cold" is a function's name and not a suffix.
func readable(raw string, isGo bool) string {
	raw = raw[:min(len(raw), maxRawName)]
	isMangled := strings.HasPrefix(raw, "_Z") || strings.HasPrefix(raw, "_R")
	if isGo && !isMangled {
		return printable(strings.TrimSuffix(raw, ".abi0"), maxName)
	}
	if strings.Contains(raw, ".") {
		raw = cloneSuffixes.ReplaceAllString(raw, "")
	}
	if isMangled {
		raw = demangled(raw)
	}
	return printable(raw, maxName)
}

// demangled returns the C++ or Rust name raw without parameters, template arguments or hash. If raw is malformed, it is returned as it is.
func demangled(raw string) (name string) {
	defer func() {
		if recover() != nil {
			name = raw
		}
	}()
	const lengthBits = 8 // stop after 256 bytes: back references can make a name grow exponentially
	name = demangle.Filter(raw, demangle.NoParams, demangle.NoEnclosingParams, demangle.NoTemplateParams, demangle.MaxLength(lengthBits))
	if strings.HasPrefix(raw, "_R") { // for Rust, the demangler omits generic arguments but keeps their brackets
		name = strings.ReplaceAll(strings.ReplaceAll(name, "::<>", ""), "<>", "")
	}
	return name
}

// printable returns text as valid UTF-8 without control characters, cut to at most limit bytes.
func printable(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	if len(text) <= limit {
		return text
	}
	const ellipsis = "…"
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
