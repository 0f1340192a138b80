package symbols

import (
	"cmp"
	"debug/elf"
	"debug/gosym"
)

// The offsets of the fields that this file reads, in pointer-sized words.
const (
	headerFunctions, headerFiles, headerText = 0, 1, 2 // nfunc, nfiles and textStart in the .gopclntab header, after its first 8 bytes
	moduleText                               = 22      // text in the runtime's moduledata
)

// goFunctions returns the functions in f's .gopclntab, the Go runtime's own function table, which even a stripped binary has. It
// returns nil if the table is missing or damaged.
func goFunctions(f *elf.File) (symbols []symbol) {
	data := contents(cmp.Or(f.Section(".gopclntab"), f.Section(".data.rel.ro.gopclntab")))
	text := f.Section(".text")
	if len(data) < 8 || text == nil {
		return nil
	}
	// Check the counts of functions and files first: gosym allocates memory in proportion to them, and a program cannot recover from
	// running out of memory. gosym does not check the header's word size either.
	header, limit := data[8:], uint64(len(data))/8
	if int(data[7]) != wordSize(f) || word(f, header, headerFunctions) > limit || word(f, header, headerFiles) > limit {
		return nil
	}
	start, ok := goTextStart(f, text, header)
	if !ok {
		return nil
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, start))
	if err != nil {
		return nil
	}
	for _, function := range table.Funcs {
		symbols = append(symbols, symbol{start: function.Entry, end: function.End, name: function.Name})
	}
	return symbols
}

// goTextStart returns the address in the section text where f's Go code starts, and whether that address is known. Before Go 1.26 the
// address is stored in header, the header of .gopclntab. Since then it is stored in the runtime's moduledata.
func goTextStart(f *elf.File, text *elf.Section, header []byte) (uint64, bool) {
	for _, start := range []uint64{word(f, contents(f.Section(".go.module")), moduleText), word(f, header, headerText)} {
		if start >= text.Addr && start-text.Addr < text.Size {
			return start, true
		}
	}
	// Go's linker puts the Go code first. A C linker, which adds .init, does not.
	return text.Addr, f.Section(".init") == nil
}

func wordSize(f *elf.File) int {
	if f.Class == elf.ELFCLASS32 {
		return 4
	}
	return 8
}

// word returns word number i of data, in the format of f, or 0 if data is too short.
func word(f *elf.File, data []byte, i int) uint64 {
	size := wordSize(f)
	switch {
	case len(data) < (i+1)*size:
		return 0
	case size == 4:
		return uint64(f.ByteOrder.Uint32(data[i*size:]))
	}
	return f.ByteOrder.Uint64(data[i*size:])
}
