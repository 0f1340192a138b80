package audit

import "time"

// fastClocks are the clocksources that a CPU reads without leaving the core.
var fastClocks = []string{"tsc", "arch_sys_counter", "riscv_clocksource", "timebase", "tod", "kvm-clock", "hyperv_clocksource_tsc_page"}

// checks are listed in the order of the report. To add one, add an entry here, and the files
// that pass and fail it to the machines in audit_test.go.
var checks = []check{
	{
		topic: "preemption",
		judge: func(s subject) outcome { return oneOf(s.Preemption, "rt") },
		why:   "Without PREEMPT_RT, another task's system call can hold the CPU for milliseconds.",
		fix:   "install a real-time kernel (Debian: apt install linux-image-rt-amd64), or else boot with preempt=full",
	},
	{
		topic: "timer resolution",
		judge: func(s subject) outcome { return equals(s.TimerResolution, time.Nanosecond) },
		why:   "Without high-resolution timers, sleeps end only on the kernel's tick.",
		fix:   "boot with highres=on, on a kernel with CONFIG_HIGH_RES_TIMERS",
	},
	{
		topic: "clocksource",
		judge: func(s subject) outcome { return oneOf(s.Clocksource, fastClocks...) },
		why:   "A clock outside the CPU takes a microsecond or more to read.",
		fix:   "echo tsc > /sys/devices/system/clocksource/clocksource0/current_clocksource",
	},
	{
		topic: "TSC flags",
		judge: func(s subject) outcome { return hasAll(s.TSCFlags, "constant_tsc", "nonstop_tsc") },
		why:   "On x86, a counter that follows the clock rate or stops in idle states cannot keep time.",
		fix:   "boot with processor.max_cstate=1; for a guest, give QEMU -cpu host,+invtsc",
	},
	{
		topic: "isolated CPUs",
		judge: func(s subject) outcome { return covers(s.Isolated, s.realTime) },
		why:   "The scheduler puts other tasks on a CPU that is not isolated.",
		fix:   "boot with isolcpus=managed_irq,domain,{cpus}",
	},
	{
		topic: "nohz_full",
		judge: func(s subject) outcome { return covers(s.NoHZFull, s.realTime) },
		why:   "The kernel's tick interrupts a busy CPU up to 1000 times a second.",
		fix:   "boot with nohz_full={cpus}, on a kernel with CONFIG_NO_HZ_FULL",
	},
	{
		topic: "RCU offloaded",
		judge: func(s subject) outcome { return covers(s.RCUOffloaded, s.realTime) },
		why:   "RCU callbacks run in batches, on the CPU that queued them.",
		fix:   "boot with rcu_nocbs={cpus}",
	},
	{
		topic: "IRQs on these CPUs",
		judge: func(s subject) outcome { return okIf(s.IRQs, s.IRQs.Value.Landing == 0) },
		why:   "A device's interrupt handler runs ahead of every thread.",
		fix:   "systemctl stop irqbalance; for f in /proc/irq/*/smp_affinity_list; do echo {others} > $f; done",
	},
	{
		topic: "governor",
		judge: func(s subject) outcome { return allPerformance(s.Governors) },
		why:   "A CPU that has slowed down wakes and works slower, and changing speed stalls it.",
		fix:   "cpupower -c {cpus} frequency-set -g performance",
	},
	{
		topic: "turbo",
		judge: func(s subject) outcome { return equals(s.Turbo, false) },
		why:   "With turbo, a CPU's speed depends on its neighbours and on heat.",
		fix:   "echo 1 > /sys/devices/system/cpu/intel_pstate/no_turbo, or echo 0 > /sys/devices/system/cpu/cpufreq/boost",
	},
	{
		topic: "idle states",
		judge: func(s subject) outcome { return allShallow(s.IdleStates) },
		why:   "A CPU in a deep idle state takes its exit latency to wake.",
		fix:   "cpupower -c {cpus} idle-set -D 10, or have the program hold /dev/cpu_dma_latency",
	},
	{
		topic: "SMT",
		judge: func(s subject) outcome { return equals(s.SMT, false) },
		why:   "A busy sibling thread slows its core, whatever its priority.",
		fix:   "echo off > /sys/devices/system/cpu/smt/control",
	},
	{
		topic: "RT throttling",
		judge: func(s subject) outcome { return okIf(s.RTThrottling, !s.RTThrottling.Value.Limited()) },
		why: "Real-time threads that use more than this share are all stopped for the rest. " +
			"Without it, a runaway one freezes its CPU.",
		fix: "sysctl kernel.sched_rt_runtime_us=-1",
	},
	{
		topic: "cgroup CPU limit",
		judge: func(s subject) outcome { return okIf(s.CgroupCPU, !s.CgroupCPU.Value.Limited()) },
		why:   "A cgroup that has used its quota has its ordinary threads stopped until the next period.",
		fix:   "systemctl set-property UNIT CPUQuota= ; in Docker, leave out --cpus",
	},
	{
		topic: "cgroup RT budget",
		judge: func(s subject) outcome {
			return okIf(s.CgroupRT, !s.CgroupRT.Value.Limited || s.CgroupRT.Value.Runtime > 0)
		},
		why: "In a cgroup with no real-time budget, even root is refused a real-time priority.",
		fix: "docker run --cpu-rt-runtime 950000, or write the cgroup's cpu.rt_runtime_us",
	},
	{
		topic: "virtualisation",
		judge: func(s subject) outcome { return equals(s.Guest, false) },
		why:   "The host can stop a guest's CPU at any time, and delivers its timers late.",
		fix:   "use bare metal, or on the host: virsh vcpupin GUEST VCPU CPU, to isolated CPUs",
	},
	{
		topic: "privileges",
		judge: func(s subject) outcome { return hasAll(s.Privileges, "priority", "memlock", "cpu_dma_latency") },
		why:   "A run needs a real-time priority, locked memory and /dev/cpu_dma_latency to show the machine at its best.",
		fix:   "sudo jitter, or setcap cap_sys_nice,cap_ipc_lock+ep \"$(command -v jitter)\"",
	},
}
