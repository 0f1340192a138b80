package machine

import "strings"

// AvailableMemory returns how many bytes the kernel could give a process without swapping. known is false if the kernel does not
// report MemAvailable.
func (r Root) AvailableMemory() (bytes int64, known bool) {
	kibibytes := parseCount(strings.TrimSuffix(r.Field("proc/meminfo", "MemAvailable"), " kB"))
	return kibibytes << 10, kibibytes >= 0
}
