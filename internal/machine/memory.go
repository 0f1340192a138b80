package machine

import "strings"

// AvailableMemory returns the bytes that the kernel could give a process without swapping, and whether the kernel reports that.
func (r Root) AvailableMemory() (bytes int64, known bool) {
	kibibytes := parseCount(strings.TrimSuffix(r.Field("proc/meminfo", "MemAvailable"), " kB"))
	return kibibytes << 10, kibibytes >= 0
}
