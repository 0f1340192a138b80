package audit

import (
	"slices"
	"time"

	"github.com/takt/takt/internal/machine"
)

// fastClocks are the clocksources that read a counter inside the CPU, and not a slower external device.
var fastClocks = []string{"tsc", "arch_sys_counter", "riscv_clocksource", "timebase", "tod", "kvm-clock", "hyperv_clocksource_tsc_page"}

// kernelChecks are the checks on the kernel, its clocks and virtualisation. See [check] for the fields.
var kernelChecks = []check{
	{
		topic:  "preemption",
		judge:  func(s system) outcome { return equals(s.Preemption, machine.PreemptRT) },
		why:    "Without PREEMPT_RT, another task's system call can hold the CPU for milliseconds.",
		advise: advisePreemption,
	},
	{
		topic:  "timer resolution",
		judge:  func(s system) outcome { return s.onlyFor(Sleeps, equals(s.TimerResolution, time.Nanosecond)) },
		why:    "Without high-resolution timers, sleeps end only on the kernel's tick.",
		advise: fixedAdvice("use a kernel with CONFIG_HIGH_RES_TIMERS, and do not boot it with highres=off"),
	},
	{
		topic:  "clocksource",
		judge:  func(s system) outcome { return oneOf(s.Clocksource, fastClocks...) },
		why:    "A clock outside the CPU takes a microsecond or more to read.",
		advise: adviseClocksource,
	},
	{
		topic:   "TSC flags",
		applies: system.MayBeX86,
		judge:   func(s system) outcome { return hasAll(s.TSCFlags, "constant_tsc", "nonstop_tsc") },
		why:     "A counter that follows the clock rate or stops in idle states cannot keep time.",
		advise:  adviseTSC,
	},
	{
		topic:  "virtualisation",
		judge:  func(s system) outcome { return equals(s.Guest, false) },
		why:    "The host can stop a guest's CPU at any time, and delivers its timers late.",
		advise: fixedAdvice("use bare metal, or on the host: virsh vcpupin GUEST VCPU CPU, to isolated CPUs"),
	},
}

func advisePreemption(s system) advice {
	a := advice{text: "install a real-time kernel"}
	switch {
	case s.IsRaspberryPi():
		// The firmware boots the stock kernel unless config.txt names another. No 32-bit real-time kernel is packaged.
		a.text += " (64-bit Raspberry Pi OS, on a Pi 3 or later: apt install linux-image-rpi-v8-rt, " +
			"add kernel=kernel8_rt.img under [all] in /boot/firmware/config.txt, and reboot)"
	case s.Arch.Value == "amd64" || s.Arch.Value == "arm64":
		a.text += " (Debian: apt install linux-image-rt-" + s.Arch.Value + ")"
	}
	if s.ChoosesPreemptionAtBoot() && s.Preemption.Value != machine.PreemptFull {
		a.text += ", or else boot with preempt=full"
		a.boot = []string{"preempt=full"}
	}
	return a
}

func adviseClocksource(s system) advice {
	for _, clock := range s.Clocksources.Value {
		if slices.Contains(fastClocks, clock) {
			return s.adviseWrite(machine.ClocksourceFile, clock)
		}
	}
	return advice{text: "find out why the kernel does not use the CPU's counter: dmesg | grep -i clocksource"}
}

func adviseTSC(s system) advice {
	switch {
	case bool(s.Guest.Value):
		return advice{text: "have the host offer an invariant TSC (QEMU: -cpu host,+invtsc)"}
	case s.IsIntel():
		return bootWith("intel_idle.max_cstate=1")
	}
	return bootWith("processor.max_cstate=1")
}
