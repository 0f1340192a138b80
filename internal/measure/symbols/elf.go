package symbols

import (
	"debug/elf"
	"io"
	"strings"
)

const (
	maxTableBytes = 256 << 20 // the maximum size of a symbol table together with its strings
	maxRawName    = 4096      // the maximum bytes of a symbol's name that are read, before demangling
)

// read fills t from the ELF file r. If r is damaged, t keeps what was read until then.
func (t *table) read(r io.ReaderAt) {
	defer func() { _ = recover() }() // debug/elf and debug/gosym may panic on damaged input
	f, err := elf.NewFile(r)
	if err != nil {
		return
	}
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			t.segments = append(t.segments, segment{offset: p.Off, size: p.Filesz, address: p.Vaddr})
		}
	}
	t.isGo = f.Section(".go.buildinfo") != nil
	symbols := elfFunctions(f, elf.SHT_SYMTAB)
	if len(symbols) == 0 {
		symbols = append(goFunctions(f), elfFunctions(f, elf.SHT_DYNSYM)...)
	}
	t.setSymbols(symbols)
}

// elfFunctions returns the functions in f's symbol table of the given kind.
// It decodes the entries itself because File.Symbols copies every name, however long, and keeps every kind of symbol.
func elfFunctions(f *elf.File, kind elf.SectionType) (symbols []symbol) {
	section := f.SectionByType(kind)
	if section == nil || uint64(section.Link) >= uint64(len(f.Sections)) {
		return nil
	}
	nameSection := f.Sections[section.Link]
	if section.Size > maxTableBytes || nameSection.Size > maxTableBytes-section.Size {
		return nil
	}
	entries, names := contents(section), string(contents(nameSection))
	size := elf.Sym64Size
	if f.Class == elf.ELFCLASS32 {
		size = elf.Sym32Size
	}
	for ; len(entries) >= size; entries = entries[size:] {
		e := decodeSymbol(f, entries)
		isFunction := elf.ST_TYPE(e.Info) == elf.STT_FUNC || elf.ST_TYPE(e.Info) == elf.STT_GNU_IFUNC
		if !isFunction || e.Size == 0 || elf.SectionIndex(e.Shndx) == elf.SHN_UNDEF || uint64(e.Name) >= uint64(len(names)) {
			continue
		}
		if f.Machine == elf.EM_ARM {
			e.Value &^= 1 // the bit marks Thumb code
		}
		name := names[e.Name:]
		name, _, _ = strings.Cut(name[:min(len(name), maxRawName)], "\x00")
		name, _, _ = strings.Cut(name, "@") // drop the symbol version
		if name != "" {
			symbols = append(symbols, symbol{start: e.Value, end: e.Value + e.Size, name: name, local: elf.ST_BIND(e.Info) == elf.STB_LOCAL})
		}
	}
	return symbols
}

// decodeSymbol decodes the entry of f's symbol table that b starts with.
func decodeSymbol(f *elf.File, b []byte) elf.Sym64 {
	o := f.ByteOrder
	if f.Class == elf.ELFCLASS32 {
		return elf.Sym64{Name: o.Uint32(b), Value: uint64(o.Uint32(b[4:])), Size: uint64(o.Uint32(b[8:])), Info: b[12], Shndx: o.Uint16(b[14:])}
	}
	return elf.Sym64{Name: o.Uint32(b), Info: b[4], Shndx: o.Uint16(b[6:]), Value: o.Uint64(b[8:]), Size: o.Uint64(b[16:])}
}

// contents returns the bytes of section, or nil if it is missing, unreadable or too large.
func contents(section *elf.Section) []byte {
	if section == nil || section.Size > maxTableBytes {
		return nil
	}
	data := make([]byte, section.Size)
	if _, err := io.ReadFull(section.Open(), data); err != nil {
		return nil
	}
	return data
}
