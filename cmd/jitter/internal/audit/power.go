package audit

import (
	"fmt"

	"github.com/takt/takt/internal/machine"
)

// powerChecks are the checks on the CPUs' frequency, idle states and SMT. See [check] for the fields.
var powerChecks = []check{
	{
		topic:  "governor",
		judge:  func(s system) outcome { return allPerformance(s.Governors) },
		why:    "A CPU that has slowed down wakes and works slower, and changing speed stalls it.",
		advise: adviseGovernor,
	},
	{
		topic:   "turbo",
		applies: func(s system) bool { return s.MayBeX86() || s.Turbo.Known },
		judge:   func(s system) outcome { return equals(s.Turbo, false) },
		why:     "With turbo, a CPU's speed depends on its neighbours and on heat.",
		advise:  adviseTurbo,
	},
	{
		topic:  "idle states",
		judge:  func(s system) outcome { return s.onlyFor(Sleeps, allShallow(s.IdleStates)) },
		why:    "A CPU in a deep idle state takes its exit latency to wake.",
		advise: adviseIdleStates,
	},
	{
		// The advice has no shell command, as turning SMT off at run time could take the real-time CPUs offline.
		topic:  "SMT",
		judge:  func(s system) outcome { return equals(s.SMT, false) },
		why:    "A busy sibling thread slows its core, whatever its priority.",
		advise: unlessGuest(fixedAdvice("turn SMT off in the firmware and then choose the CPUs again, or keep their siblings idle")),
	},
}

func adviseGovernor(s system) advice {
	if !s.Governors.Known {
		return unlessGuest(fixedAdvice("the kernel does not control the speed; choose a fixed one in the firmware"))(s)
	}
	a := advice{text: fmt.Sprintf("give CPU %v the performance governor", s.cpus)}
	for _, cpu := range s.cpus {
		a.commands = append(a.commands, s.writeCommands("performance", machine.GovernorFile(cpu))...)
	}
	return a
}

func adviseTurbo(s system) advice {
	if !s.Turbo.Known {
		return unlessGuest(fixedAdvice("turn it off in the firmware"))(s)
	}
	intelDriver := s.IsIntel()
	if s.isLive() {
		intelDriver = s.live.root.Setting(machine.NoTurboFile) != ""
	}
	if intelDriver {
		return s.adviseWrite(machine.NoTurboFile, "1")
	}
	return s.adviseWrite(machine.BoostFile, "0")
}

func adviseIdleStates(s system) advice {
	const format = "disable the states that take over %v to leave, or have the program hold /dev/cpu_dma_latency"
	a := advice{text: fmt.Sprintf(format, maxExitLatency)}
	if s.isLive() {
		a.commands = s.writeCommands("1", s.live.root.DeepIdleSwitches(s.cpus, maxExitLatency)...)
	}
	return a
}
