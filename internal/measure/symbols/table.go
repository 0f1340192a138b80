package symbols

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"sync"
)

// maxNesting is how many earlier symbols a lookup examines for one that encloses the address.
const maxNesting = 1024

// A table holds the function symbols of one ELF file, and the segments that convert a file offset to a symbol's address.
type table struct {
	segments []segment
	symbols  []symbol // sorted by start; among aliases with the same start, the preferred name is last
	isGo     bool     // the file is a Go program
	names    sync.Map // a cache of the results of readable, keyed by index in symbols
}

// A segment is an executable PT_LOAD segment: size bytes at offset in the file, linked at the virtual address address.
type segment struct{ offset, size, address uint64 }

// A symbol is a function that occupies the virtual addresses [start, end).
type symbol struct {
	start, end uint64
	name       string
	local      bool // the symbol's binding is STB_LOCAL
}

// address returns the virtual address of the byte at offset in the file, and whether a segment holds it.
func (t *table) address(offset uint64) (uint64, bool) {
	for _, s := range t.segments {
		if offset >= s.offset && offset-s.offset < s.size {
			return offset - s.offset + s.address, true
		}
	}
	return 0, false
}

// setSymbols sorts symbols and keeps them.
func (t *table) setSymbols(symbols []symbol) {
	slices.SortFunc(symbols, func(a, b symbol) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return compareAliases(b, a)
	})
	t.symbols = symbols
}

// compareAliases orders two names for the same function, and is negative if a is the better one to show. It prefers fewer leading
// underscores, then a symbol that is not local, then the shorter name. It ignores weak binding, which does not mark a name as
// internal: in glibc, write is weak and __write is not.
func compareAliases(a, b symbol) int {
	penalty := func(s symbol) int {
		n := 2 * (len(s.name) - len(strings.TrimLeft(s.name, "_")))
		if s.local {
			n++
		}
		return n
	}
	return cmp.Or(cmp.Compare(penalty(a), penalty(b)), cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name))
}

// function returns the readable name of the innermost symbol that holds address, or "".
func (t *table) function(address uint64) string {
	after := sort.Search(len(t.symbols), func(i int) bool { return t.symbols[i].start > address })
	for i := after - 1; i >= max(0, after-maxNesting); i-- {
		if address >= t.symbols[i].end {
			continue
		}
		name, ok := t.names.Load(i)
		if !ok {
			name = readable(t.symbols[i].name, t.isGo)
			t.names.Store(i, name)
		}
		return name.(string)
	}
	return ""
}
