package trace

import "regexp"

// flagsField is common to all tracepoints. Where it is read, it is the last field.
const flagsField = "common_flags"

// A tracepoint describes one of the kernel's tracepoints, and the Event or Step that its records become.
type tracepoint struct {
	path        string   // under events in tracefs
	kind        Kind     // 0 if it is only for the feed
	stepKind    StepKind // 0 if it is not for the feed
	of          Kind
	edge        TimerEdge
	activities  []activityRange // for a Tick
	label       string          // the event's Name, if it is always the same
	filter      string          // which events to keep, in the kernel's notation; empty keeps all
	fields      []string        // what is read from the payload; with none, no payload is recorded
	taskRecords bool            // its ring also gets the kernel's own records of switches, forks, execs and mappings of code
	site        bool            // its records have the registers that give a Site
	noExit      bool            // an entry whose exit cannot be recorded
	stack       bool            // it can bring a CPU a wake-up, so a stack is taken there
}

// A group is a set of tracepoints that are recorded all or not at all. An exit is listed, and so opened, before its entry, so that no entry
// is recorded without its exit.
type group struct {
	what     string
	points   []tracepoint
	optional bool // a kernel that lacks it has no such interrupts
}

var (
	switches = tracepoint{
		path:     "sched/sched_switch",
		kind:     Switch,
		stepKind: Switched,
		fields:   []string{"prev_comm", "prev_pid", "prev_prio", "next_comm", "next_pid", "next_prio", "prev_state"},
	}
	// wakeUps fires with the run queue locked, as switches does, so the two are in their true order even across CPUs.
	wakeUps = tracepoint{path: "sched/sched_wakeup", kind: Wake, fields: []string{"pid"}}
)

// hasThread reports whether the records of t give the current thread as this process numbers it.
func (t *tracepoint) hasThread() bool {
	return t.stepKind == Switched || t.stepKind == TimerStarted || t.stepKind == Redirected || t.kind == Tick
}

// entryExitGroup returns the group of the tracepoints stem_entry and stem_exit. what names the group in messages.
func entryExitGroup(what, stem string, entry tracepoint) group {
	entry.path = stem + "_entry"
	return group{what: what, points: []tracepoint{{path: stem + "_exit", kind: Exit, of: entry.kind}, entry}}
}

// The names of x86's interrupts that come from no device. Saved results hold them, and advice goes by them.
const (
	NameReschedule    = "reschedule IPI"
	NameFunctionCall  = "function call IPI"
	NamePlatform      = "platform IPI"
	NameThermal       = "thermal event"
	NameMachineCheck  = "machine check threshold"
	NameDeferredCheck = "deferred machine check"
	NameAPICError     = "APIC error"
	NameSpurious      = "spurious interrupt"
)

// vectors are x86's interrupts that come from no device, but for the timer's and irq_work.
var vectors = []struct{ stem, label string }{
	{"reschedule", NameReschedule},
	{"call_function", NameFunctionCall},
	{"call_function_single", NameFunctionCall},
	{"x86_platform_ipi", NamePlatform},
	{"thermal_apic", NameThermal},
	{"threshold_apic", NameMachineCheck},
	{"deferred_error_apic", NameDeferredCheck},
	{"error_apic", NameAPICError},
	{"spurious_apic", NameSpurious},
}

// timerHandler matches the names under which CPUs' own timers are handled as devices are. They are, in order, those of
// ARM's generic, private and global timers, Exynos, Armada, RISC-V, Hyper-V on arm64, and Xen.
var timerHandler = regexp.MustCompile(
	`^(arch_timer|twd|gt|MCT|mct_tick\d+|armada_370_xp_per_cpu_tick|riscv-timer|Hyper-V stimer0|timer\d+)$`)

func isX86(arch string) bool { return arch == "amd64" || arch == "386" }

// groups lists what is recorded beside the switches and wake-ups, the most useful first. On other architectures than x86, the timer and the
// IPIs have handlers as devices do.
func groups(arch string, o Options) []group {
	all := []group{
		entryExitGroup("device interrupts", "irq/irq_handler",
			tracepoint{kind: IRQEnter, fields: []string{"name", flagsField}, stack: !isX86(arch)}),
		entryExitGroup("softirqs", "irq/softirq", tracepoint{kind: SoftirqEnter, fields: []string{"vec", flagsField}}),
		{what: "changes of name", points: []tracepoint{{path: "task/task_rename", kind: Rename, fields: []string{"oldcomm", "newcomm"}}}},
	}
	if !isX86(arch) {
		return all
	}
	if !o.Feed { // which has the timer already
		all = append([]group{x86Timer(o)}, all...)
	}
	for _, v := range vectors {
		g := entryExitGroup(v.label+"s", "irq_vectors/"+v.stem, tracepoint{kind: IRQEnter, label: v.label, fields: []string{flagsField}})
		g.points[1].stack = v.stem == "reschedule"
		g.optional = true
		all = append(all, g)
	}
	// The kernel refuses to sample the exit from irq_work, as that would raise more of it.
	irqWork := tracepoint{path: "irq_vectors/irq_work_entry", kind: IRQEnter, label: "irq_work", noExit: true}
	return append(all,
		group{what: "irq_work", points: []tracepoint{irqWork}, optional: true},
		group{what: "NMIs", points: []tracepoint{{path: "nmi/nmi_handler", kind: NMI, fields: []string{"delta_ns"}}}})
}

// x86Timer returns the timer's interrupt or, where its vector has no tracepoint, the expiries that are most of it.
func x86Timer(o Options) group {
	stem := "irq_vectors/local_timer"
	if o.UntracedTimer {
		stem = "timer/hrtimer_expire"
	}
	timer := entryExitGroup("timer interrupts", stem, tracepoint{kind: TimerEnter, stack: true})
	timer.points[0].fields = []string{flagsField}
	if o.SkipIdleWakes {
		for i := range timer.points {
			timer.points[i].filter = "common_pid != 0"
		}
	}
	if o.SkipTimerEntry {
		timer.points = timer.points[:1]
	}
	return timer
}
