package machine

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// Activity is what the machine has counted since it booted.
type Activity struct {
	Interrupts  map[string][]int64 // by source, then by CPU
	Stolen      map[int]time.Duration
	Throttlings int64 // of the process's cgroups
	SMIs        int64 // 0 if they cannot be read
}

// StatUnit is the resolution of Stolen.
const StatUnit = 10 * time.Millisecond

// A Monitor reads Activity.
type Monitor struct {
	root    Root
	cgroups []string
	msr     string
}

// Monitor returns a Monitor. Reading the count of SMIs interrupts a CPU; since they
// stop every CPU, it is read on the one given alone.
func (r Root) Monitor(smiCPU int) *Monitor {
	m := &Monitor{root: r}
	if quota := r.cpuQuota(); quota != None {
		m.cgroups = r.cgroups()
	}
	if r.Field("proc/cpuinfo", "vendor_id") == "GenuineIntel" {
		m.msr = r.Path(fmt.Sprintf("dev/cpu/%d/msr", smiCPU))
	}
	return m
}

// Read takes a reading.
func (m *Monitor) Read() Activity {
	a := Activity{Interrupts: map[string][]int64{}, Stolen: map[int]time.Duration{}, Throttlings: m.root.throttlings(m.cgroups)}
	a.readTable(m.root.text("proc/interrupts"), "")
	a.readTable(m.root.text("proc/softirqs"), " softirq")
	for line := range strings.Lines(m.root.text("proc/stat")) {
		if rest, ok := strings.CutPrefix(line, "cpu"); ok && !strings.HasPrefix(rest, " ") {
			if f := strings.Fields(rest); len(f) > 8 && number(f[8]) >= 0 {
				a.Stolen[int(number(f[0]))] = time.Duration(number(f[8])) * StatUnit
			}
		}
	}
	if f, err := os.Open(m.msr); err == nil {
		const smiCount = 0x34
		var b [8]byte
		_, _ = f.ReadAt(b[:], smiCount)
		a.SMIs = int64(binary.LittleEndian.Uint32(b[:]))
		_ = f.Close()
	}
	return a
}

// readTable reads a file with a column for each CPU. It leaves out the timer's
// interrupts, which a measurement causes itself.
func (a Activity) readTable(text, suffix string) {
	head, body, _ := strings.Cut(text, "\n")
	var cpus []int64
	for word := range strings.FieldsSeq(head) {
		cpus = append(cpus, number(strings.TrimPrefix(word, "CPU")))
	}
	if len(cpus) == 0 || slices.Min(cpus) < 0 || slices.Max(cpus) >= 1<<16 {
		return
	}
	for line := range strings.Lines(body) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		f := strings.Fields(rest)
		if len(f) < len(cpus) || strings.Contains(rest, "timer") || name == "HRTIMER" || (suffix == "" && len(f) == len(cpus)) {
			continue
		}
		counts := make([]int64, slices.Max(cpus)+1)
		for i, cpu := range cpus {
			counts[cpu] = max(number(f[i]), 0)
		}
		if about := f[len(cpus):]; number(name) >= 0 && len(about) > 0 {
			name = fmt.Sprintf("%s (IRQ %s)", about[len(about)-1], name)
		} else if len(about) > 0 {
			name = strings.Join(about, " ")
		}
		a.Interrupts[name+suffix] = counts
	}
}

// Count returns how many interrupts a source has sent to a CPU.
func (a Activity) Count(source string, cpu int) int64 {
	if counts := a.Interrupts[source]; cpu >= 0 && cpu < len(counts) {
		return counts[cpu]
	}
	return 0
}
