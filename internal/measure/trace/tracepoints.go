package trace

import "regexp"

// flagsField is a field that every tracepoint has. If tracepoint.fields includes it, it must be the last.
const flagsField = "common_flags"

// A tracepoint describes one of the kernel's tracepoints, and the Event or Step that its records become.
type tracepoint struct {
	path        string          // the directory under events/ in tracefs
	kind        Kind            // the kind of Event that a record becomes; 0 if it becomes no Event
	stepKind    StepKind        // the kind of Step that a record becomes; 0 if it becomes no Step
	of          Kind            // the value for Event.Of
	edge        TimerEdge       // the value for Event.Timer
	activities  []activityRange // for a Tick, the address ranges that give Event.Activity
	label       string          // the value for Event.Name, if that is always the same
	filter      string          // the perf filter expression for the events to keep; "" keeps all
	fields      []string        // the payload fields to read; if there are none, no payload is recorded
	taskRecords bool            // also enable perf's side-band records of switches, forks, execs and mappings of code
	site        bool            // record the user-mode registers that give a Site
	noExit      bool            // this is the entry of an interrupt whose exit cannot be recorded
	stack       bool            // this interrupt can wake a thread, so record a kernel stack if Options.Stacks is set
}

// A group is a set of tracepoints that are recorded all or not at all. An exit is listed, and so opened, before its entry, so that no entry
// is recorded without its exit.
type group struct {
	what     string // the group's name in messages
	points   []tracepoint
	optional bool // a kernel that lacks these tracepoints has no such interrupts, so their absence is not reported
}

var (
	switches = tracepoint{
		path:     "sched/sched_switch",
		kind:     Switch,
		stepKind: Switched,
		fields:   []string{"prev_comm", "prev_pid", "prev_prio", "next_comm", "next_pid", "next_prio", "prev_state"},
	}
	// wakeUps fires with the run queue locked, as switches does, so wake-ups and switches are in their true order even across CPUs.
	wakeUps = tracepoint{path: "sched/sched_wakeup", kind: Wake, fields: []string{"pid"}}
)

// hasThread reports whether the records of t include PERF_SAMPLE_TID: the current PID and TID in this process's PID namespace.
func (t *tracepoint) hasThread() bool {
	return t.stepKind == Switched || t.stepKind == TimerStarted || t.stepKind == Closing || t.kind == Tick
}

// entryExitGroup returns the group of the tracepoints stem_entry and stem_exit. what names the group in messages.
func entryExitGroup(what, stem string, entry tracepoint) group {
	entry.path = stem + "_entry"
	return group{what: what, points: []tracepoint{{path: stem + "_exit", kind: Exit, of: entry.kind}, entry}}
}

// The names of the x86 interrupts that come from no device. Saved results contain these strings, and reports choose their advice
// by them.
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

// vectors lists the x86 interrupts that come from no device, except the local timer and irq_work. stem is the name of the tracepoints
// without _entry or _exit.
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

// timerHandler matches the handler names of CPU-local timers on platforms where the kernel handles the timer as a device interrupt.
// In order, they belong to ARM's generic, private and global timers, Exynos, Armada, RISC-V, Hyper-V on arm64, and Xen.
var timerHandler = regexp.MustCompile(
	`^(arch_timer|twd|gt|MCT|mct_tick\d+|armada_370_xp_per_cpu_tick|riscv-timer|Hyper-V stimer0|timer\d+)$`)

func isX86(arch string) bool { return arch == "amd64" || arch == "386" }

// groups returns the tracepoints to record on the architecture arch apart from switches and wake-ups, the most useful first. Except
// on x86, the timer and IPIs have handlers as devices do, so the group for device interrupts covers them.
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
	if !o.Feed { // feedPoints already covers the timer
		all = append([]group{x86Timer(o)}, all...)
	}
	for _, v := range vectors {
		g := entryExitGroup(v.label+"s", "irq_vectors/"+v.stem, tracepoint{kind: IRQEnter, label: v.label, fields: []string{flagsField}})
		g.points[1].stack = v.stem == "reschedule"
		g.optional = true
		all = append(all, g)
	}
	// The kernel refuses to sample the exit from irq_work, because taking the sample would raise another irq_work.
	irqWork := tracepoint{path: "irq_vectors/irq_work_entry", kind: IRQEnter, label: "irq_work", noExit: true}
	return append(all,
		group{what: "irq_work", points: []tracepoint{irqWork}, optional: true},
		group{what: "NMIs", points: []tracepoint{{path: "nmi/nmi_handler", kind: NMI, fields: []string{"delta_ns"}}}})
}

// x86Timer returns the tracepoints for the local timer interrupt. With o.UntracedTimer, it returns those for the timers' callbacks
// instead, which take up most of that interrupt.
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
