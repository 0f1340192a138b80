package audit

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

// minVMStatInterval is the shortest interval that passes: ten times the kernel's default.
const minVMStatInterval = 10 * time.Second

// backgroundChecks are the checks on the kernel's background work. See [check] for the fields.
var backgroundChecks = []check{
	{
		topic:  "transparent huge pages",
		judge:  func(s system) outcome { return oneOf(s.HugePages, "never", "madvise") },
		why:    "The kernel gathers a program's memory into huge pages as it runs, and a thread that touches it then waits.",
		advise: func(s system) advice { return s.adviseWrite(machine.HugePagesFile, "never") },
	},
	{
		topic:  "KSM",
		judge:  func(s system) outcome { return equals(s.KSM, false) },
		why:    "Merging equal pages interrupts the CPUs that use them, and the next write to one faults.",
		advise: func(s system) advice { return s.adviseWrite(machine.KSMFile, "0") },
	},
	{
		topic:  "DAMON",
		judge:  func(s system) outcome { return equals(s.DAMON, false) },
		why:    "DAMON samples memory in the background, and may move or reclaim a program's pages.",
		advise: adviseDAMON,
	},
	{
		topic:  "unbound workqueues",
		judge:  func(s system) outcome { return avoids(s.WorkqueueCPUs, s.realTime) },
		why:    "The kernel's workers, such as those that write to disk, run on any CPU of this list.",
		advise: ifHousekeepingCPU(func(s system) advice { return s.adviseWrite(machine.WorkqueueMaskFile, machine.Mask(s.housekeeping)) }),
	},
	{
		topic:   "timer migration",
		applies: func(s system) bool { return s.loop == Polls },
		judge:   func(s system) outcome { return equals(s.TimerMigration, true) },
		why:     "Without migration, a timer that was set on a polled CPU fires there.",
		advise:  func(s system) advice { return s.adviseWrite(machine.TimerMigrationFile, "1") },
	},
	{
		topic:   "timer migration",
		applies: func(s system) bool { return s.loop == Sleeps },
		judge: func(s system) outcome {
			tickless := machine.Overlap(s.realTime, rt.CPUSet(s.NoHZFull.Value))
			return okIf(s.TimerMigration, !tickless || !bool(s.TimerMigration.Value))
		},
		why:    "With migration, a nohz_full CPU hands its timers to another, which must then wake it.",
		advise: func(s system) advice { return s.adviseWrite(machine.TimerMigrationFile, "0") },
	},
	{
		topic: "vmstat interval",
		judge: func(s system) outcome { return okIf(s.VMStatInterval, s.VMStatInterval.Value >= minVMStatInterval) },
		why:   "This often, a worker collects the memory counters on each CPU where they have changed.",
		advise: func(s system) advice {
			return s.adviseWrite(machine.VMStatIntervalFile, fmt.Sprint(minVMStatInterval.Seconds()))
		},
	},
	{
		topic:  "watchdogs",
		judge:  func(s system) outcome { return avoids(s.WatchdogCPUs, s.realTime) },
		why:    "The lockup detectors interrupt each CPU of this list every few seconds.",
		advise: ifHousekeepingCPU(func(s system) advice { return s.adviseWrite(machine.WatchdogCPUsFile, s.housekeeping.String()) }),
	},
}

func adviseDAMON(s system) advice {
	if !s.DAMON.Known {
		return advice{text: "run the audit as root, to read its switches"}
	}
	a := advice{text: "stop its monitors"}
	if s.isLive() {
		stop, _ := s.live.root.RunningDAMONs()
		for _, file := range slices.Sorted(maps.Keys(stop)) {
			a.commands = append(a.commands, s.writeCommands(stop[file], file)...)
		}
	}
	return a
}
