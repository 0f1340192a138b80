package audit

import "github.com/takt/takt/internal/machine"

// quotaChecks are the checks on how much CPU time a program may have, and on its privileges. See [check] for the fields.
var quotaChecks = []check{
	{
		topic: "RT throttling",
		judge: judgeThrottling,
		why: "Real-time threads that use more than this share are all stopped for the rest of the period. " +
			"Without this limit, a runaway one freezes its CPU.",
		advise: func(s system) advice {
			if s.HasFairServer() && !s.BuiltRTGroups.Known {
				return advice{text: "only if the kernel has CONFIG_RT_GROUP_SCHED: " + echo("-1", machine.RTRuntimeFile)}
			}
			return s.adviseWrite(machine.RTRuntimeFile, "-1")
		},
	},
	{
		topic:   "fair server",
		applies: system.HasFairServer,
		judge: func(s system) outcome {
			if !s.FairServer.Known {
				return outcome{Unknown, "50ms in 1s by default; the setting is in debugfs, which could not be read"}
			}
			return okIf(s.FairServer, !s.FairServer.Value.Limited())
		},
		why: "Ordinary tasks that a real-time thread has starved run ahead of it for this long, whatever sched_rt_runtime_us says. " +
			"Without the fair server, a runaway thread freezes its CPU.",
		advise: ifHousekeepingCPU(adviseFairServer),
	},
	{
		topic:  "cgroup CPU limit",
		judge:  func(s system) outcome { return okIf(s.CgroupCPU, !s.CgroupCPU.Value.Limited()) },
		why:    "A cgroup that has used its quota has its ordinary threads stopped until the next period.",
		advise: fixedAdvice("systemctl set-property UNIT CPUQuota= ; in Docker, leave out --cpus"),
	},
	{
		topic: "cgroup RT budget",
		judge: func(s system) outcome {
			if s.CgroupRT.Value.Limited && s.CgroupRT.Value.Runtime == 0 {
				return outcome{Warn, "no budget"}
			}
			return okIf(s.CgroupRT, true)
		},
		why: "In a cgroup with no real-time budget, even root is refused a real-time priority.",
		advise: fixedAdvice("under cgroup v2, run in the root cgroup or turn RT throttling off; " +
			"under v1, write the cgroup's cpu.rt_runtime_us (docker run --cpu-rt-runtime 950000)"),
	},
	{
		topic: "privileges",
		judge: func(s system) outcome {
			if s.loop == Polls {
				return hasAll(s.Privileges, "memlock")
			}
			return hasAll(s.Privileges, "priority", "memlock", "cpu_dma_latency")
		},
		why:    "A run needs locked memory to show the machine at its best. One that sleeps also needs a priority and /dev/cpu_dma_latency.",
		advise: fixedAdvice("run jitter as root"),
	},
}

// judgeThrottling judges RT throttling (sched_rt_runtime_us). Newer kernels have the fair server, a deadline server that reserves
// CPU time for ordinary tasks. Such a kernel throttles only if it was built with CONFIG_RT_GROUP_SCHED.
func judgeThrottling(s system) outcome {
	got := okIf(s.RTThrottling, !s.RTThrottling.Value.Limited())
	switch {
	case !s.HasFairServer():
		return got
	case got.status == OK || builtWithout(s.BuiltRTGroups):
		return outcome{OK, "left to the fair server"}
	case got.status == Warn && !s.BuiltRTGroups.Known:
		return outcome{Unknown, got.seen + ", which this kernel may ignore"}
	}
	return got
}

// adviseFairServer returns advice to turn off the fair server on the real-time CPUs. The advice first lifts sched_rt_runtime_us,
// which also limits the admission of deadline tasks. While that limit is set, Linux 6.12 refuses with EBUSY to change the server of
// an isolated CPU.
func adviseFairServer(s system) advice {
	a := s.adviseWrite(machine.RTRuntimeFile, "-1")
	a.text += ", then write 0 to /sys/kernel/debug/sched/fair_server/cpuN/runtime for CPU " + s.realTime.String()
	for _, cpu := range s.realTime {
		a.commands = append(a.commands, s.writeCommands("0", machine.FairServerDir(cpu)+"runtime")...)
	}
	return a
}
