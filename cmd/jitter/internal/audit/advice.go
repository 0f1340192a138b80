package audit

import (
	"cmp"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

// A Command changes a setting until the next boot. Do and Undo are shell command lines to run as root. The Undo lines of several
// commands must run in reverse order.
type Command struct {
	Do   string `json:"do"`
	Undo string `json:"undo"`
}

// advice says how to pass a check.
type advice struct {
	text     string    // the advice in words
	boot     []string  // parameters to add to the kernel command line
	commands []Command // shell commands that apply the advice to the running machine
}

// fixedAdvice returns a function that gives text as the advice for every machine.
func fixedAdvice(text string) func(system) advice {
	return func(system) advice { return advice{text: text} }
}

// bootWith returns advice to add parameter to the kernel command line.
func bootWith(parameter string) advice {
	return advice{text: "boot with " + parameter, boot: []string{parameter}}
}

// bootIfBuilt returns advice to boot with parameter, such as nohz_full=1, which works only in a kernel that was built with a
// certain Kconfig option, such as CONFIG_NO_HZ_FULL. kconfig is the state of that option. If the option is known to be off, the
// advice is the text otherwise.
func bootIfBuilt(kconfig machine.Fact[machine.Switch], parameter, otherwise string) advice {
	if builtWithout(kconfig) {
		return advice{text: otherwise}
	}
	return bootWith(parameter)
}

// adviseWrite returns advice to write value to file, a path relative to the root directory.
func (s system) adviseWrite(file, value string) advice {
	return advice{text: echo(value, file), commands: s.writeCommands(value, file)}
}

// writeCommands returns commands that write value to files, or nil for a saved result. It skips a file that already has the value.
// It also skips a file whose current value is unknown, as that write could not be undone.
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

// echo returns the shell command that writes value to file, a path relative to the root directory.
func echo(value, file string) string {
	return term.CommandLine([]string{"echo", value}) + " > " + term.CommandLine([]string{"/" + file})
}

// withRealTimeCPUs returns the CPU list for a boot parameter such as isolcpus. current holds the CPUs that have the setting now.
// The list is current plus the real-time CPUs, so that no CPU loses the setting. If that would leave no housekeeping CPU, the list
// has only the real-time CPUs.
func (s system) withRealTimeCPUs(current machine.Fact[machine.CPUs]) string {
	all := slices.Concat(s.realTime, rt.CPUSet(current.Value))
	if len(s.housekeeping.Without(all)) == 0 {
		all = s.realTime
	}
	return cmp.Or(all.Without(nil).String(), "CPUS")
}

// ifHousekeepingCPU wraps advise, whose advice moves work to a housekeeping CPU. If the machine has no such CPU, the returned
// function advises keeping another CPU online.
func ifHousekeepingCPU(advise func(system) advice) func(system) advice {
	return func(s system) advice {
		if len(s.housekeeping) == 0 {
			return advice{text: "keep another CPU online, to take over the kernel's work"}
		}
		return advise(s)
	}
}

// unlessGuest wraps advise, whose advice is about a hardware setting. In a virtual machine, the returned function advises auditing
// the host.
func unlessGuest(advise func(system) advice) func(system) advice {
	return func(s system) advice {
		if !s.Guest.Value {
			return advise(s)
		}
		return advice{text: "run the audit on the host, which controls this"}
	}
}

// builtWithout reports whether a Kconfig option is known to be off in the kernel. kconfig is the state of that option.
func builtWithout(kconfig machine.Fact[machine.Switch]) bool {
	return kconfig.Known && !bool(kconfig.Value)
}
