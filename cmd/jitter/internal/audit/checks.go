package audit

import (
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/rt"
)

var checks = []check{
	{
		"preemption", "preemption", is("rt"),
		"Without PREEMPT_RT, another task's system call can hold the CPU for milliseconds.",
		"install a real-time kernel (Debian: apt install linux-image-rt-amd64), or else boot with preempt=full",
	}, {
		"timer resolution", "timer_resolution", is("1ns"),
		"Without high-resolution timers, sleeps end only on the kernel's tick.",
		"boot with highres=on, on a kernel with CONFIG_HIGH_RES_TIMERS",
	}, {
		"clocksource", "clocksource", is("tsc", "arch_sys_counter", "riscv_clocksource", "timebase", "tod", "kvm-clock", "hyperv_clocksource_tsc_page"),
		"A clock outside the CPU takes a microsecond or more to read.",
		"echo tsc > /sys/devices/system/clocksource/clocksource0/current_clocksource",
	}, {
		"TSC flags", "tsc_flags", has("constant_tsc", "nonstop_tsc"),
		"On x86, a counter that follows the clock rate or stops in idle states cannot keep time.",
		"boot with processor.max_cstate=1; for a guest, give QEMU -cpu host,+invtsc",
	}, {
		"isolated CPUs", "isolated", covers,
		"The scheduler puts other tasks on a CPU that is not isolated.",
		"boot with isolcpus=managed_irq,domain,{cpus}",
	}, {
		"nohz_full", "nohz_full", covers,
		"The kernel's tick interrupts a busy CPU up to 1000 times a second.",
		"boot with nohz_full={cpus}, on a kernel with CONFIG_NO_HZ_FULL",
	}, {
		"RCU offloaded", "rcu_nocbs", covers,
		"RCU callbacks run in batches, on the CPU that queued them.",
		"boot with rcu_nocbs={cpus}",
	}, {
		"IRQs on these CPUs", "irqs", func(_ rt.CPUSet, v string) bool { return strings.HasPrefix(v, "0 ") },
		"A device's interrupt handler runs ahead of every thread.",
		"systemctl stop irqbalance; for f in /proc/irq/*/smp_affinity_list; do echo {others} > $f; done",
	}, {
		"governor", "governor", is("performance"),
		"A CPU that has slowed down wakes and works slower, and changing speed stalls it.",
		"cpupower -c {cpus} frequency-set -g performance",
	}, {
		"turbo", "turbo", is("off"),
		"With turbo, a CPU's speed depends on its neighbours and on heat.",
		"echo 1 > /sys/devices/system/cpu/intel_pstate/no_turbo, or echo 0 > /sys/devices/system/cpu/cpufreq/boost",
	}, {
		"idle states", "idle_states", shallow,
		"A CPU in a deep idle state takes its exit latency to wake.",
		"cpupower -c {cpus} idle-set -D 10, or have the program hold /dev/cpu_dma_latency",
	}, {
		"SMT", "smt", is("off"),
		"A busy sibling thread slows its core, whatever its priority.",
		"echo off > /sys/devices/system/cpu/smt/control",
	}, {
		"RT throttling", "rt_throttling", is("off"),
		"Real-time threads that use more than this share are all stopped for the rest. Without it, a runaway one freezes its CPU.",
		"sysctl kernel.sched_rt_runtime_us=-1",
	}, {
		"cgroup CPU limit", "cgroup_cpu", is(machine.None),
		"A cgroup that has used its quota has its ordinary threads stopped until the next period.",
		"systemctl set-property UNIT CPUQuota= ; in Docker, leave out --cpus",
	}, {
		"cgroup RT budget", "cgroup_rt", func(_ rt.CPUSet, v string) bool { return v != "0s" },
		"In a cgroup with no real-time budget, even root is refused a real-time priority.",
		"docker run --cpu-rt-runtime 950000, or write the cgroup's cpu.rt_runtime_us",
	}, {
		"virtualisation", "virtualisation", is(machine.None),
		"The host can stop a guest's CPU at any time, and delivers its timers late.",
		"use bare metal, or on the host: virsh vcpupin GUEST VCPU CPU, to isolated CPUs",
	}, {
		"privileges", "privileges", has("priority", "memlock", "cpu_dma_latency"),
		"A run needs a real-time priority, locked memory and /dev/cpu_dma_latency to show the machine at its best.",
		"sudo jitter, or setcap cap_sys_nice,cap_ipc_lock+ep \"$(command -v jitter)\"",
	},
}

func is(values ...string) func(rt.CPUSet, string) bool {
	return func(_ rt.CPUSet, v string) bool { return slices.Contains(values, v) }
}

func has(words ...string) func(rt.CPUSet, string) bool {
	return func(_ rt.CPUSet, v string) bool {
		return !slices.ContainsFunc(words, func(w string) bool { return !slices.Contains(strings.Fields(v), w) })
	}
}

func covers(apart rt.CPUSet, v string) bool {
	cpus, err := rt.ParseCPUSet(v)
	return err == nil && len(apart.Without(cpus)) == 0
}

// shallow looks at the last word, which is the longest exit latency if there is any.
func shallow(_ rt.CPUSet, v string) bool {
	exit, _ := units.ParseDuration(v[strings.LastIndexByte(v, ' ')+1:])
	return exit <= 10*time.Microsecond
}
