package machine

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// privileges returns the privileges that the process has, out of priority, memlock and cpu_dma_latency.
func (r Root) privileges() Fact[Words] {
	const (
		capIPCLock      = 1 << 14
		capSysNice      = 1 << 23
		defaultPriority = 80 // the real-time priority that takt requests by default
	)
	caps, err := strconv.ParseUint(r.Field("proc/self/status", "CapEff"), 16, 64)
	if err != nil {
		return Fact[Words]{}
	}
	if r.inUserNamespace() {
		caps = 0 // CapEff applies to this user namespace, but the kernel checks capabilities in the initial namespace
	}
	var granted Words
	priority := r.softLimit("Max realtime priority")
	if caps&capSysNice != 0 || priority == "unlimited" || parseCount(priority) >= defaultPriority {
		granted = append(granted, "priority")
	}
	if caps&capIPCLock != 0 || r.softLimit("Max locked memory") == "unlimited" {
		granted = append(granted, "memlock")
	}
	// Opening the device requests no latency; only a write does.
	if f, err := os.OpenFile(r.Path("dev/cpu_dma_latency"), os.O_WRONLY, 0); err == nil {
		_ = f.Close()
		granted = append(granted, "cpu_dma_latency")
	}
	return known(granted)
}

// inUserNamespace reports whether user IDs are mapped. The initial user namespace maps every ID to itself.
func (r Root) inUserNamespace() bool {
	ids := strings.Fields(r.text("proc/self/uid_map"))
	return len(ids) > 0 && !slices.Equal(ids, []string{"0", "0", "4294967295"})
}

// softLimit returns the soft limit on the line name of /proc/self/limits: a number, "unlimited", or "" if there is no such line.
func (r Root) softLimit(name string) string {
	_, rest, _ := strings.Cut(r.text("proc/self/limits"), name)
	soft, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	return soft
}
