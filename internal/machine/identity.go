package machine

import (
	"cmp"
	"runtime"
)

// Unknown is the value of a fact that could not be read.
const Unknown = "unknown"

// Identity returns what tells this machine from another.
func (r Root) Identity() map[string]string {
	text := func(name string) string {
		s, _ := r.Text(name)
		return s
	}
	facts := map[string]string{
		"host":         text("proc/sys/kernel/hostname"),
		"kernel":       text("proc/sys/kernel/osrelease"),
		"kernel_build": text("proc/sys/kernel/version"),
		"arch":         runtime.GOARCH,
		"cpu":          r.Field("proc/cpuinfo", "model name"),
		"online":       r.CPUList("online").String(),
	}
	for key, value := range facts {
		facts[key] = cmp.Or(value, Unknown)
	}
	return facts
}
