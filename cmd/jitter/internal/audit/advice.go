package audit

import (
	"cmp"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

// A Command changes a setting until the next boot. Do and Undo are lines for root's shell. Undo commands in reverse order.
type Command struct {
	Do   string `json:"do"`
	Undo string `json:"undo"`
}

// advice says how to pass a check.
type advice struct {
	text     string
	boot     []string
	commands []Command
}

// fixedAdvice returns a function that gives text as the advice for every machine.
func fixedAdvice(text string) func(system) advice {
	return func(system) advice { return advice{text: text} }
}

func bootWith(option string) advice {
	return advice{text: "boot with " + option, boot: []string{option}}
}

// bootIfBuilt advises booting with option. If built says that the kernel lacks the option, it returns the text in otherwise
// instead.
func bootIfBuilt(built machine.Fact[machine.Switch], option, otherwise string) advice {
	if lacks(built) {
		return advice{text: otherwise}
	}
	return bootWith(option)
}

// adviseWrite advises writing value to file.
func (s system) adviseWrite(file, value string) advice {
	return advice{text: echo(value, file), commands: s.writeCommands(value, file)}
}

// writeCommands returns commands that write value to files. It leaves out a file whose current value
// is unknown, as that write could not be undone.
func (s system) writeCommands(value string, files ...string) (commands []Command) {
	if s.live == nil {
		return nil
	}
	for _, file := range files {
		current := s.live.root.Setting(file)
		if current != "" && current != value {
			commands = append(commands, Command{Do: echo(value, file), Undo: echo(current, file)})
		}
	}
	return commands
}

func echo(value, file string) string {
	return term.CommandLine([]string{"echo", value}) + " > " + term.CommandLine([]string{"/" + file})
}

// withRealTimeCPUs returns the CPU list for a boot option. The list has the real-time CPUs and the CPUs in have, so that no CPU
// loses a setting that it has now. If that would leave no housekeeping CPU, the list has only the real-time CPUs.
func (s system) withRealTimeCPUs(have machine.Fact[machine.CPUs]) string {
	all := slices.Concat(s.realTime, rt.CPUSet(have.Value))
	if len(s.housekeeping.Without(all)) == 0 {
		all = s.realTime
	}
	return cmp.Or(all.Without(nil).String(), "CPUS")
}

// ifHousekeepingCPU wraps advice that needs a CPU to move work to. If there is none, the advice is to keep one online.
func ifHousekeepingCPU(advise func(system) advice) func(system) advice {
	return func(s system) advice {
		if len(s.housekeeping) == 0 {
			return advice{text: "keep another CPU online, to take over the kernel's work"}
		}
		return advise(s)
	}
}

// unlessGuest wraps advice on a hardware setting. In a guest, the advice is to audit the host.
func unlessGuest(advise func(system) advice) func(system) advice {
	return func(s system) advice {
		if !s.Guest.Value {
			return advise(s)
		}
		return advice{text: "run the audit on the host, which controls this"}
	}
}

// lacks reports whether the kernel is known to be built without an option.
func lacks(option machine.Fact[machine.Switch]) bool { return option.Known && !bool(option.Value) }
