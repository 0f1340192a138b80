package machine

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/rt"
)

// Unknown is the value of a fact that could not be read, and None that of an empty list.
const (
	Unknown = "unknown"
	None    = "none"
)

// Facts returns what tells this machine from another, and what bears on the
// latency of the given CPUs. With none given, it is about all that are online.
func (r Root) Facts(cpus rt.CPUSet) map[string]string {
	online := r.CPUList("online")
	if len(cpus) == 0 {
		cpus = online
	}
	const dmi = "sys/class/dmi/id/"
	join := func(names ...string) string {
		for i := range names {
			names[i] = r.text(names[i])
		}
		return strings.Trim(strings.Join(names, " "), " \x00")
	}
	info, config := r.cpuInfo(), r.kernelConfig()
	facts := map[string]string{
		"host":         r.text("proc/sys/kernel/hostname"),
		"kernel":       r.text("proc/sys/kernel/osrelease"),
		"kernel_build": r.text("proc/sys/kernel/version"),
		"arch":         runtime.GOARCH,
		"cpu":          cmp.Or(info["model name"], info["CPU part"]),
		"microcode":    info["microcode"],
		"model":        cmp.Or(join(dmi+"sys_vendor", dmi+"product_name"), join("proc/device-tree/model")),
		"bios":         join(dmi+"bios_vendor", dmi+"bios_version", dmi+"bios_date"),
		"online":       online.String(),

		"preemption":     r.preemption(config),
		"clocksource":    r.text("sys/devices/system/clocksource/clocksource0/current_clocksource"),
		"tsc_flags":      tscFlags(info),
		"isolated":       r.list("isolated"),
		"nohz_full":      r.list("nohz_full"),
		"rcu_nocbs":      r.offloadedRCU(config, online),
		"irqs":           r.irqs(cpus),
		"governor":       r.governors(cpus),
		"turbo":          r.turbo(),
		"idle_states":    r.idleStates(cpus),
		"smt":            choose(r.text(CPUDir+"smt/active"), "0", "off", "1", "on"),
		"rt_throttling":  r.rtThrottling(),
		"cgroup_cpu":     r.cpuQuota(),
		"cgroup_rt":      r.rtBudget(),
		"virtualisation": r.virtualisation(info),
		"privileges":     r.privileges(),
	}
	if config != "" && !configured(config, "NO_HZ_FULL") {
		facts["nohz_full"] = None
	}
	if facts["timer_resolution"] = ""; r == Host && timerResolution() > 0 {
		facts["timer_resolution"] = units.Exact(timerResolution())
	}
	for key, value := range facts {
		facts[key] = cmp.Or(value, Unknown)
	}
	return facts
}

// choose translates s by pairs of from and to. Anything else is odd, and gives "".
func choose(s string, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0] == s {
			return pair[1]
		}
	}
	return ""
}

// cpuInfo returns the fields of the first CPU.
func (r Root) cpuInfo() map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(r.text("proc/cpuinfo")) {
		key, value, _ := strings.Cut(line, ":")
		if key = strings.TrimSpace(key); fields[key] == "" {
			fields[key] = strings.TrimSpace(value)
		}
	}
	return fields
}

func tscFlags(info map[string]string) string {
	if info["flags"] == "" {
		return ""
	}
	wanted := []string{"constant_tsc", "nonstop_tsc", "tsc_reliable", "tsc_known_freq", "tsc_deadline_timer"}
	flags := slices.DeleteFunc(strings.Fields(info["flags"]), func(f string) bool { return !slices.Contains(wanted, f) })
	return cmp.Or(strings.Join(flags, " "), None)
}

func (r Root) list(name string) string {
	text, ok := r.Text(CPUDir + name)
	cpus, err := rt.ParseCPUSet(strings.TrimPrefix(text, "(null)"))
	if !ok || err != nil {
		return ""
	}
	return cmp.Or(cpus.String(), None)
}

// irqs counts the device interrupts that can land on cpus.
func (r Root) irqs(cpus rt.CPUSet) string {
	known, landing := 0, 0
	for _, name := range r.entries("proc/irq") {
		on, err := rt.ParseCPUSet(cmp.Or(r.text("proc/irq/"+name+"/effective_affinity_list"), r.text("proc/irq/"+name+"/smp_affinity_list")))
		if err != nil || len(on) == 0 {
			continue
		}
		// One that a driver uses has a directory named after it.
		inside, _ := os.ReadDir(r.Path("proc/irq/" + name))
		if !slices.ContainsFunc(inside, os.DirEntry.IsDir) {
			continue
		}
		if known++; len(on.Without(cpus)) < len(on) {
			landing++
		}
	}
	if known == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d", landing, known)
}

func (r Root) governors(cpus rt.CPUSet) string {
	var names []string
	for _, cpu := range cpus {
		names = append(names, cmp.Or(r.text(fmt.Sprintf("%scpu%d/cpufreq/scaling_governor", CPUDir, cpu)), Unknown))
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " ")
}

func (r Root) turbo() string {
	return cmp.Or(choose(r.text(CPUDir+"intel_pstate/no_turbo"), "0", "on", "1", "off"), choose(r.text(CPUDir+"cpufreq/boost"), "0", "off", "1", "on"))
}

// idleStates lists the states that are enabled on any of cpus, the deepest last.
func (r Root) idleStates(cpus rt.CPUSet) string {
	var states []rt.IdleState
	for _, cpu := range cpus {
		states = append(states, rt.Idle{Root: string(r)}.States(cpu)...)
	}
	if len(states) == 0 {
		return choose(r.text(CPUDir+"cpuidle/current_driver"), "none", "no cpuidle driver")
	}
	slices.SortStableFunc(states, func(a, b rt.IdleState) int { return cmp.Compare(a.ExitLatency, b.ExitLatency) })
	var words []string
	for _, s := range states {
		if s.ExitLatency < 0 {
			return ""
		}
		if word := s.Name + " " + units.Exact(s.ExitLatency); !s.Disabled && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return cmp.Or(strings.Join(words, ", "), None)
}

// RTThrottling returns how long in each period real-time threads may run. Both are
// 0 if that is unknown.
func (r Root) RTThrottling() (runtime, period time.Duration) {
	text, per := r.text("proc/sys/kernel/sched_rt_runtime_us"), number(r.text("proc/sys/kernel/sched_rt_period_us"))
	allowed := number(text)
	if text == "-1" {
		allowed = per
	}
	if allowed < 0 || per <= 0 {
		return 0, 0
	}
	return time.Duration(allowed) * time.Microsecond, time.Duration(per) * time.Microsecond
}

func (r Root) rtThrottling() string {
	switch allowed, period := r.RTThrottling(); {
	case period == 0:
		return ""
	case allowed >= period:
		return "off"
	default:
		return units.Exact(allowed) + " in " + units.Exact(period)
	}
}

func (r Root) virtualisation(info map[string]string) string {
	vendor := r.text("sys/class/dmi/id/sys_vendor") + " " + r.text("sys/class/dmi/id/product_name")
	switch {
	case slices.Contains(strings.Fields(info["flags"]), "hypervisor"), r.text("sys/hypervisor/type") != "",
		regexp.MustCompile(`QEMU|KVM|VMware|VirtualBox|Virtual Machine`).MatchString(vendor):
		return "guest"
	case info["flags"] != "": // x86 always says
		return None
	}
	return ""
}

// privileges lists what the process may do, of what a measurement wants.
func (r Root) privileges() string {
	caps, err := strconv.ParseUint(r.Field("proc/self/status", "CapEff"), 16, 64)
	if err != nil {
		return ""
	}
	if ids := strings.Fields(r.text("proc/self/uid_map")); len(ids) > 0 && !slices.Equal(ids, []string{"0", "0", "4294967295"}) {
		caps = 0 // in a user namespace they show, but do not count
	}
	limit := func(name string) string {
		_, rest, _ := strings.Cut(r.text("proc/self/limits"), name)
		soft, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		return soft
	}
	const ipcLock, sysNice = 1 << 14, 1 << 23
	var may []string
	if priority := limit("Max realtime priority"); caps&sysNice != 0 || priority == "unlimited" || number(priority) >= 80 {
		may = append(may, "priority")
	}
	if caps&ipcLock != 0 || limit("Max locked memory") == "unlimited" {
		may = append(may, "memlock")
	}
	// Opening it asks for nothing; only a write does.
	if f, err := os.OpenFile(r.Path("dev/cpu_dma_latency"), os.O_WRONLY, 0); err == nil {
		_ = f.Close()
		may = append(may, "cpu_dma_latency")
	}
	return cmp.Or(strings.Join(may, " "), None)
}
