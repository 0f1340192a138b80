package machine

import (
	"cmp"
	"runtime"
	"strings"
	"time"

	"github.com/takt/takt/rt"
)

// Facts identify a machine, and describe the settings that affect the latency of the CPUs given to [Root.Inspect].
// A new fact needs a field here, a line in [Root.Inspect], and a key in saved.go.
type Facts struct {
	Host, Kernel, KernelBuild Fact[string] // as printed by uname -n, -r and -v
	Arch, CPU, Microcode      Fact[string] // GOARCH, the CPU's model, and its microcode revision
	Model, BIOS               Fact[string] // the machine's vendor and product; the firmware's vendor, version and date
	Online                    Fact[CPUs]

	Preemption      Fact[string] // the preemption model in use, such as PreemptRT
	TimerResolution Fact[time.Duration]
	Clocksource     Fact[string]
	TSCFlags        Fact[Words] // the flags in /proc/cpuinfo that describe the time stamp counter
	Isolated        Fact[CPUs]  // the CPUs isolated by isolcpus or by a cpuset partition
	NoHZFull        Fact[CPUs]  // the CPUs on which the scheduler's tick can stop (nohz_full)
	RCUOffloaded    Fact[CPUs]  // the CPUs whose RCU callbacks run elsewhere (rcu_nocbs)
	IRQs            Fact[IRQs]
	Governors       Fact[Governors]
	Turbo           Fact[Switch]
	IdleStates      Fact[IdleStates]
	SMT             Fact[Switch]
	RTThrottling    Fact[Throttling] // the limit on all real-time threads (sched_rt_runtime_us)
	CgroupCPU       Fact[Quota]      // the tightest CPU quota among the process's cgroups
	CgroupRT        Fact[RTBudget]   // the real-time budget of the process's cgroup
	Guest           Fact[Guest]
	Privileges      Fact[Words] // the process's privileges, out of priority, memlock and cpu_dma_latency

	Clocksources    Fact[Words]      // all the clocksources that the kernel offers
	BuiltNoHZFull   Fact[Switch]     // the kernel has CONFIG_NO_HZ_FULL
	BuiltRCUOffload Fact[Switch]     // the kernel has CONFIG_RCU_NOCB_CPU
	BuiltRTGroups   Fact[Switch]     // the kernel has CONFIG_RT_GROUP_SCHED
	FairServer      Fact[Throttling] // the maximum CPU time per period that ordinary tasks may take from real-time tasks

	HugePages      Fact[string]        // the mode of transparent huge pages: always, madvise or never
	KSM            Fact[Switch]        // kernel samepage merging is running
	DAMON          Fact[Switch]        // one of the kernel's data access monitors is running
	WorkqueueCPUs  Fact[CPUs]          // the CPUs on which unbound workqueues may run
	TimerMigration Fact[Switch]        // the kernel may move timers to other CPUs
	VMStatInterval Fact[time.Duration] // how often the kernel updates its memory statistics
	WatchdogCPUs   Fact[CPUs]          // the CPUs that the lockup detectors interrupt
}

const (
	dmiDir         = "sys/class/dmi/id/"
	clocksourceDir = "sys/devices/system/clocksource/clocksource0/"

	// ClocksourceFile is the file that names the clocksource in use.
	ClocksourceFile = clocksourceDir + "current_clocksource"
)

// Inspect reads the facts for cpus or, if that is empty, for all online CPUs.
func (r Root) Inspect(cpus rt.CPUSet) Facts {
	online := r.CPUList("online")
	if len(cpus) == 0 {
		cpus = online
	}
	info := r.cpuInfo()
	config := r.kernelConfig()
	product := r.joinedText(dmiDir+"sys_vendor", dmiDir+"product_name")
	return Facts{
		Host:        textFact(r.text("proc/sys/kernel/hostname")),
		Kernel:      textFact(r.text("proc/sys/kernel/osrelease")),
		KernelBuild: textFact(r.text("proc/sys/kernel/version")),
		Arch:        textFact(runtime.GOARCH),
		CPU:         textFact(cmp.Or(info["model name"], info["CPU part"])),
		Microcode:   textFact(info["microcode"]),
		Model:       textFact(cmp.Or(product, r.joinedText("proc/device-tree/model"))),
		BIOS:        textFact(r.joinedText(dmiDir+"bios_vendor", dmiDir+"bios_version", dmiDir+"bios_date")),
		Online:      Fact[CPUs]{Value: CPUs(online), Known: len(online) > 0},

		Preemption:      textFact(r.preemption(config)),
		TimerResolution: r.timerResolution(),
		Clocksource:     textFact(r.text(ClocksourceFile)),
		TSCFlags:        tscFlags(info),
		Isolated:        r.isolated(),
		NoHZFull:        r.noHZFull(config),
		RCUOffloaded:    r.offloadedRCU(config, online),
		IRQs:            r.irqs(cpus),
		Governors:       r.governors(cpus),
		Turbo:           r.turbo(),
		IdleStates:      r.idleStates(cpus),
		SMT:             r.switchFact(CPUDir + "smt/active"),
		RTThrottling:    r.rtThrottling(),
		CgroupCPU:       r.cgroupQuota(),
		CgroupRT:        r.rtBudget(config),
		Guest:           r.guest(info, product),
		Privileges:      r.privileges(),

		Clocksources:    r.clocksources(),
		BuiltNoHZFull:   r.builtNoHZFull(config),
		BuiltRCUOffload: r.builtRCUOffload(config),
		BuiltRTGroups:   r.builtRTGroups(config),
		FairServer:      r.fairServer(cpus),

		HugePages:      r.hugePages(),
		KSM:            r.ksm(),
		DAMON:          r.damon(),
		WorkqueueCPUs:  r.workqueueCPUs(),
		TimerMigration: r.switchFact(TimerMigrationFile),
		VMStatInterval: r.vmstatInterval(),
		WatchdogCPUs:   r.watchdogCPUs(),
	}
}

// joinedText returns the contents of the named files, joined by spaces. It trims the zero byte that ends a device tree's string.
func (r Root) joinedText(names ...string) string {
	var texts []string
	for _, name := range names {
		texts = append(texts, r.text(name))
	}
	return strings.Trim(strings.Join(texts, " "), " \x00")
}

// cpuInfo returns the fields of /proc/cpuinfo, by key. Each key has its first non-empty value, which is that of the first CPU.
func (r Root) cpuInfo() map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(r.text("proc/cpuinfo")) {
		key, value, _ := strings.Cut(line, ":")
		key = strings.TrimSpace(key)
		if fields[key] == "" {
			fields[key] = strings.TrimSpace(value)
		}
	}
	return fields
}

// timerResolution returns the resolution of the kernel's timers. It comes from a system call, so it is known only for the live machine.
func (r Root) timerResolution() Fact[time.Duration] {
	resolution := timerResolution()
	if r != Host || resolution <= 0 {
		return Fact[time.Duration]{}
	}
	return known(resolution)
}

func (r Root) clocksources() Fact[Words] {
	names := strings.Fields(r.text(clocksourceDir + "available_clocksource"))
	return Fact[Words]{Value: names, Known: len(names) > 0}
}

func tscFlags(info map[string]string) Fact[Words] {
	wanted := Words{"constant_tsc", "nonstop_tsc", "tsc_reliable", "tsc_known_freq", "tsc_deadline_timer"}
	var flags Words
	for flag := range strings.FieldsSeq(info["flags"]) {
		if wanted.Has(flag) {
			flags = append(flags, flag)
		}
	}
	return Fact[Words]{Value: flags, Known: info["flags"] != ""}
}

// cpuListFact returns the CPUs that the file name in [CPUDir] lists. Some kernels write an empty list as "(null)".
func (r Root) cpuListFact(name string) Fact[CPUs] {
	text, ok := r.Text(CPUDir + name)
	cpus, err := rt.ParseCPUSet(strings.TrimPrefix(text, "(null)"))
	if !ok || err != nil {
		return Fact[CPUs]{}
	}
	return known(CPUs(cpus))
}

// switchFact reads a file that holds 1 or 0.
func (r Root) switchFact(name string) Fact[Switch] {
	text := r.text(name)
	return Fact[Switch]{Value: text == "1", Known: text == "1" || text == "0"}
}
