package symbols

import (
	"io"
	"os"
	"path"
	"sort"
	"strconv"
	"strings"

	"github.com/takt/takt/internal/machine"
)

const vdso = "[vdso]"

// A fileID identifies a mapped file, by the device and the inode in /proc/PID/maps.
type fileID struct {
	device string
	inode  uint64
}

// A mapping is one line of /proc/PID/maps that describes executable memory.
type mapping struct {
	start, end, offset uint64 // the address range, with end exclusive, and the file offset that start maps
	id                 fileID
	path               string
	base               string // the last element of path, made safe to print
	unreadable         bool   // opening the file has failed
}

// hasFile reports whether m maps a file. The kernel also gives inodes and paths to some anonymous memory.
func (m *mapping) hasFile() bool {
	anonymous := m.path == "/dev/zero" || m.path == "/anon_hugepage" || strings.HasPrefix(m.path, "/SYSV")
	return m.id.inode != 0 && strings.HasPrefix(m.path, "/") && !anonymous
}

// procPath returns the path of name in the /proc directory of pid.
func procPath(root machine.Root, pid int, name string) string {
	return root.Path("/proc/" + strconv.Itoa(pid) + "/" + name)
}

// readMaps returns the executable mappings of pid. It reports false if the process has exited or may not be read.
func readMaps(root machine.Root, pid int) ([]mapping, bool) {
	f, err := os.Open(procPath(root, pid, "maps"))
	if err != nil {
		return nil, false
	}
	defer f.Close()
	text, err := io.ReadAll(f)
	if err != nil {
		return nil, false
	}
	// An exit during the read cuts the text short without an error. From then on the file is empty.
	if _, err := f.ReadAt(make([]byte, 1), 0); err != nil {
		return nil, false
	}
	var mappings []mapping
	for line := range strings.Lines(string(text)) {
		if m, ok := parseMapping(line); ok {
			mappings = append(mappings, m)
		}
	}
	return mappings, true
}

// parseMapping parses a line of the maps. It reports false if line is malformed or not executable.
func parseMapping(line string) (mapping, bool) {
	addresses, rest, _ := strings.Cut(line, " ")
	if len(rest) < 3 || rest[2] != 'x' {
		return mapping{}, false
	}
	// The clone keeps the mapping from holding on to the whole text.
	fields := strings.SplitN(strings.Clone(strings.TrimSuffix(rest, "\n")), " ", 5) // permissions, offset, device, inode, path
	if len(fields) < 4 {
		return mapping{}, false
	}
	ok := true
	number := func(text string, base int) uint64 {
		n, err := strconv.ParseUint(text, base, 64)
		ok = ok && err == nil
		return n
	}
	start, end, _ := strings.Cut(addresses, "-")
	m := mapping{start: number(start, 16), end: number(end, 16), offset: number(fields[1], 16)}
	m.id = fileID{device: fields[2], inode: number(fields[3], 10)}
	if len(fields) == 5 {
		m.path = strings.ReplaceAll(strings.TrimSuffix(strings.TrimLeft(fields[4], " "), " (deleted)"), `\012`, "\n")
		m.base = printable(path.Base(m.path), maxName)
	}
	return m, ok
}

// findMapping returns the element of mappings that holds address, or nil.
func findMapping(mappings []mapping, address uint64) *mapping {
	i := sort.Search(len(mappings), func(i int) bool { return mappings[i].end > address })
	if i == len(mappings) || address < mappings[i].start {
		return nil
	}
	return &mappings[i]
}
