package audit

// isolcpusPrefix, followed by a CPU list, is the boot parameter that keeps tasks and managed interrupts off those CPUs.
const isolcpusPrefix = "isolcpus=managed_irq,domain,"

// isolationChecks are the checks on what else runs on the real-time CPUs. See [check] for the fields.
var isolationChecks = []check{
	{
		topic:  "isolated CPUs",
		judge:  func(s system) outcome { return covers(s.Isolated, s.realTime) },
		why:    "The scheduler puts other tasks on a CPU that is not isolated.",
		advise: ifHousekeepingCPU(func(s system) advice { return bootWith(isolcpusPrefix + s.withRealTimeCPUs(s.Isolated)) }),
	},
	{
		topic: "nohz_full",
		judge: func(s system) outcome { return s.onlyFor(Polls, covers(s.NoHZFull, s.realTime)) },
		why:   "The kernel's tick interrupts a busy CPU up to 1000 times a second.",
		advise: ifHousekeepingCPU(func(s system) advice {
			const otherwise = "use a kernel with CONFIG_NO_HZ_FULL; this one cannot stop the tick"
			return bootIfBuilt(s.BuiltNoHZFull, "nohz_full="+s.withRealTimeCPUs(s.NoHZFull), otherwise)
		}),
	},
	{
		topic: "RCU offloaded",
		judge: func(s system) outcome { return covers(s.RCUOffloaded, s.realTime) },
		why:   "RCU callbacks run in batches, on the CPU that queued them.",
		advise: ifHousekeepingCPU(func(s system) advice {
			const otherwise = "use a kernel with CONFIG_RCU_NOCB_CPU; this one cannot move them"
			return bootIfBuilt(s.BuiltRCUOffload, "rcu_nocbs="+s.withRealTimeCPUs(s.RCUOffloaded), otherwise)
		}),
	},
	{
		topic:  "IRQs on these CPUs",
		judge:  judgeIRQs,
		why:    "A device's interrupt handler runs ahead of every thread.",
		advise: ifHousekeepingCPU(adviseIRQs),
	},
	{
		topic:   "managed IRQs",
		applies: system.isLive,
		judge:   judgeManagedIRQs,
		why:     "The kernel places these itself, and refuses to move them. A queue's interrupt fires for I/O from the CPUs that it serves.",
		advise:  ifHousekeepingCPU(adviseManagedIRQs),
	},
	{
		topic:   "real-time tasks",
		applies: system.isLive,
		judge:   judgeTasks,
		why:     "A real-time thread of the same or a higher priority keeps the CPU for as long as it likes.",
		advise:  adviseTasks,
	},
}
