package machine

import (
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/rt"
)

// The files that control the kernel's background work.
const (
	HugePagesFile      = memoryDir + "transparent_hugepage/enabled"
	KSMFile            = memoryDir + "ksm/run"
	WorkqueueMaskFile  = "sys/devices/virtual/workqueue/cpumask"
	TimerMigrationFile = "proc/sys/kernel/timer_migration"
	VMStatIntervalFile = "proc/sys/vm/stat_interval"
	WatchdogCPUsFile   = "proc/sys/kernel/watchdog_cpumask" // this file holds a list of CPUs, not a mask

	memoryDir = "sys/kernel/mm/"
)

// lacksMemoryFeature reports whether the kernel was built without the feature that file controls.
func (r Root) lacksMemoryFeature(file string) bool { return r.exists(memoryDir) && !r.exists(file) }

func (r Root) hugePages() Fact[string] {
	if r.lacksMemoryFeature(HugePagesFile) {
		return known("never")
	}
	return textFact(between(r.text(HugePagesFile), "[", "]"))
}

// ksm returns whether kernel samepage merging is running.
func (r Root) ksm() Fact[Switch] {
	if r.lacksMemoryFeature(KSMFile) || r.text(KSMFile) == "2" { // 2 means that KSM is stopped, and its pages are unmerged
		return known(Switch(false))
	}
	return r.switchFact(KSMFile)
}

// RunningDAMONs finds the running DAMON (data access monitoring) threads. stop maps the control file of each to the value that stops
// it. complete reports whether every control file could be read, which needs root.
func (r Root) RunningDAMONs() (stop map[string]string, complete bool) {
	const kdamonds = memoryDir + "damon/admin/kdamonds/"
	controlFiles := []string{
		"sys/module/damon_reclaim/parameters/enabled",
		"sys/module/damon_lru_sort/parameters/enabled",
		"sys/module/damon_stat/parameters/enabled",
	}
	for _, name := range r.dirNames(kdamonds) {
		controlFiles = append(controlFiles, kdamonds+name+"/state")
	}
	stop = map[string]string{}
	complete = r.exists(memoryDir)
	for _, file := range controlFiles {
		text, readable := r.Text(file)
		switch {
		case text == "Y":
			stop[file] = "N"
		case text == "on":
			stop[file] = "off"
		case !readable && r.exists(file):
			complete = false
		}
	}
	return stop, complete
}

func (r Root) damon() Fact[Switch] {
	running, complete := r.RunningDAMONs()
	return Fact[Switch]{Value: len(running) > 0, Known: complete || len(running) > 0}
}

func (r Root) workqueueCPUs() Fact[CPUs] {
	cpus := parseMask(r.text(WorkqueueMaskFile))
	return Fact[CPUs]{Value: CPUs(cpus), Known: len(cpus) > 0}
}

func (r Root) vmstatInterval() Fact[time.Duration] {
	seconds := parseCount(r.text(VMStatIntervalFile))
	if seconds < 0 {
		return Fact[time.Duration]{}
	}
	return known(time.Duration(seconds) * time.Second)
}

// watchdogCPUs returns the CPUs that the lockup detectors interrupt.
func (r Root) watchdogCPUs() Fact[CPUs] {
	const switchFile = "proc/sys/kernel/watchdog"
	builtWithout := r.exists("proc/sys/kernel/osrelease") && !r.exists(switchFile)
	if builtWithout || r.text(switchFile) == "0" {
		return known(CPUs(nil))
	}
	text, readable := r.Text(WatchdogCPUsFile)
	cpus, err := rt.ParseCPUSet(text)
	return Fact[CPUs]{Value: CPUs(cpus), Known: readable && err == nil}
}

// Mask formats cpus as the kernel writes a mask: in hexadecimal, with a comma between words of 32 bits.
func Mask(cpus rt.CPUSet) string {
	const digitsInWord = 8
	var bits big.Int
	for _, cpu := range cpus {
		bits.SetBit(&bits, cpu, 1)
	}
	digits := []byte(bits.Text(16))
	for i := len(digits) - digitsInWord; i > 0; i -= digitsInWord {
		digits = slices.Insert(digits, i, ',')
	}
	return string(digits)
}

// parseMask is the inverse of [Mask]. It returns nil if text is malformed.
func parseMask(text string) (cpus rt.CPUSet) {
	bits, ok := new(big.Int).SetString(strings.ReplaceAll(text, ",", ""), 16)
	if !ok {
		return nil
	}
	for cpu := range bits.BitLen() {
		if bits.Bit(cpu) == 1 {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}
