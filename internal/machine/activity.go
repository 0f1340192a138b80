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
	SMIs        int64 // since the Monitor was made; 0 if they cannot be read
}

// StatUnit is the resolution of Stolen.
const StatUnit = 10 * time.Millisecond

// A Monitor reads Activity.
type Monitor struct {
	root    Root
	cgroups []string

	firstSMIs map[int]uint32 // by CPU
	smis      int64
}

// Monitor returns a Monitor for a caller that runs on the given CPUs. It interrupts
// each of them once, for its count of SMIs; after that it interrupts none.
func (r Root) Monitor(cpus ...int) *Monitor {
	m := &Monitor{root: r, firstSMIs: map[int]uint32{}}
	quota := r.cpuQuota()
	if quota != None {
		m.cgroups = r.cgroups()
	}
	if r.Field("proc/cpuinfo", "vendor_id") == "GenuineIntel" {
		for _, cpu := range cpus {
			if count, ok := m.readSMIs(cpu); ok {
				m.firstSMIs[cpu] = count
			}
		}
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
			f := strings.Fields(rest)
			if len(f) > 8 && number(f[8]) >= 0 {
				a.Stolen[int(number(f[0]))] = time.Duration(number(f[8])) * StatUnit
			}
		}
	}
	// Reading another CPU's register would interrupt it. An SMI stops every CPU, so the caller's own will do.
	cpu := currentCPU()
	first, known := m.firstSMIs[cpu]
	if known {
		if count, ok := m.readSMIs(cpu); ok {
			m.smis = max(m.smis, int64(count-first))
		}
	}
	a.SMIs = m.smis
	return a
}

func (m *Monitor) readSMIs(cpu int) (count uint32, ok bool) {
	const register = 0x34 // MSR_SMI_COUNT
	f, err := os.Open(m.root.Path(fmt.Sprintf("dev/cpu/%d/msr", cpu)))
	if err != nil {
		return 0, false
	}
	defer f.Close()
	var b [8]byte
	_, err = f.ReadAt(b[:], register)
	return binary.LittleEndian.Uint32(b[:]), err == nil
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
		about := f[len(cpus):]
		if number(name) >= 0 && len(about) > 0 {
			name = fmt.Sprintf("%s (IRQ %s)", about[len(about)-1], name)
		} else if len(about) > 0 {
			name = strings.Join(about, " ")
		}
		a.Interrupts[name+suffix] = counts
	}
}

// Count returns how many interrupts a source has sent to a CPU.
func (a Activity) Count(source string, cpu int) int64 {
	counts := a.Interrupts[source]
	if cpu >= 0 && cpu < len(counts) {
		return counts[cpu]
	}
	return 0
}
