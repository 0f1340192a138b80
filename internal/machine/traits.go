package machine

import "strings"

// These methods use only the facts, so they work on a saved result too.

// MayBeX86 reports whether the machine is an x86, or its architecture is unknown.
func (f Facts) MayBeX86() bool {
	return !f.Arch.Known || f.Arch.Value == "amd64" || f.Arch.Value == "386"
}

// IsIntel reports whether the CPU is Intel's.
func (f Facts) IsIntel() bool { return strings.Contains(f.CPU.Value, "Intel") }

// IsRaspberryPi reports whether the machine is a Raspberry Pi.
func (f Facts) IsRaspberryPi() bool { return strings.HasPrefix(f.Model.Value, "Raspberry Pi") }

// MayRunFairServer reports whether the fair server can take a CPU from a real-time thread. It is false only if the fair server is known
// to be off.
func (f Facts) MayRunFairServer() bool {
	return !f.FairServer.Known || f.FairServer.Value != Throttling{}
}

// MayThrottleRealTime reports whether RT throttling can take a CPU from a real-time thread. It is false only if RT throttling is known to
// be off. From Linux 6.12, only a kernel with RT_GROUP_SCHED has RT throttling.
func (f Facts) MayThrottleRealTime() bool {
	off := f.RTThrottling.Known && f.RTThrottling.Value == Throttling{}
	absent := f.HasFairServer() && f.BuiltRTGroups.Known && !bool(f.BuiltRTGroups.Value)
	return !absent && (!off || f.CgroupRT.Value.Limited)
}

// HasFairServer reports whether the kernel has the fair server, which runs starved ordinary tasks ahead of real-time tasks.
func (f Facts) HasFairServer() bool { return release(f.Kernel.Value).hasFairServer() }

// ChoosesPreemptionAtBoot reports whether the kernel accepts the boot option preempt=.
func (f Facts) ChoosesPreemptionAtBoot() bool {
	return strings.Contains(f.KernelBuild.Value, "PREEMPT_DYNAMIC")
}
