package symbols

import "fmt"

// A Place is a position in an executable file. It is comparable, may be used by any goroutine, and outlives its process and its Namer.
type Place struct {
	file   *file  // nil for the vDSO and for a file that could not be opened
	base   string // the file's base name
	offset uint64 // bytes from the start of the file
}

// Ready reports whether the background load of the symbols of p's file has ended, with or without success. The zero Place is ready.
func (p Place) Ready() bool { return p.file == nil || p.file.ready() }

// File returns the base name of p's file.
func (p Place) File() string { return p.base }

// Function returns the name of the function that holds p, or "" if none is known or p is not ready. The whole vDSO is "[vdso]".
func (p Place) Function() string {
	if p == (Place{base: vdso}) {
		return vdso
	}
	if address, ok := p.address(); ok {
		return p.file.table.function(address)
	}
	return ""
}

// Name returns p's function, or else its file and the address that addr2line takes, as in "libfoo.so+0x1234".
// It returns "" if p is zero or not ready, or if its file is unreadable.
func (p Place) Name() string {
	address, ok := p.address() // first, so that a load that ends during this call cannot hide the function
	function := p.Function()
	if function != "" || !ok {
		return function
	}
	suffix := fmt.Sprintf("+%#x", address)
	return printable(p.base, maxName-len(suffix)) + suffix
}

// address returns the ELF virtual address of p, and whether it is known.
func (p Place) address() (uint64, bool) {
	if p.file == nil || !p.file.ready() {
		return 0, false
	}
	return p.file.table.address(p.offset)
}
