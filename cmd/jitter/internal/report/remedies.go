package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/scene"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/jitter"
)

const (
	smiRemedy  = "Look in the BIOS for power management, legacy USB and error reporting."
	hostRemedy = "Give this guest CPUs of its own on its host."
)

// remedy returns advice against the culprit c of r. The text does not name c, so that several culprits can share it.
func remedy(r *jitter.Result, c jitter.Culprit) string {
	styleRemedy := styleOf(r).remedy
	if styleRemedy == nil {
		return commonRemedy(r, c)
	}
	return cmp.Or(styleRemedy(r, c), commonRemedy(r, c))
}

// commonRemedy returns the advice against c that is used unless the [style] of r has its own.
func commonRemedy(r *jitter.Result, c jitter.Culprit) string {
	switch c.Cause {
	case jitter.CausePreempted:
		return preemptedRemedy(r, c)
	case jitter.CauseKernel:
		return kernelRemedy(r, c)
	case jitter.CauseTimerLate:
		return timerRemedy(r)
	case jitter.CauseInterrupts:
		return interruptRemedy(c)
	case jitter.CauseThrottled:
		return throttledRemedy(c)
	case jitter.CausePageFault:
		if r.Obtained["memory"] == "unlocked" {
			return "Locked memory would help: run as root, or grant CAP_IPC_LOCK."
		}
		return "Touch memory before it is needed, and keep the kernel from moving it: see jitter audit."
	case jitter.CauseStopped:
		return "The process was stopped. Run it again, and let nothing pause it."
	case jitter.CauseOverrun:
		return "The work outlasted its period: do less in a cycle, or lengthen the period."
	case jitter.CauseRuntime:
		return "An exclusive CPU and fewer garbage collections would help."
	case jitter.CauseSteal:
		return hostRemedy
	case jitter.CauseSMI:
		if r.Facts.Guest.Value {
			return hostRemedy
		}
		return smiRemedy
	case jitter.CauseHardware:
		return hardwareRemedy(r)
	}
	return "jitter audit lists the settings that could help."
}

// perCPUThread matches the names of per-CPU kernel threads.
var perCPUThread = regexp.MustCompile(
	`^(ksoftirqd|ktimers|ktimersoftd|kworker|migration|rcuc|irq_work|cpuhp|idle_inject|watchdog|backlog_napi|posixcputmr)/\d`)

// kernelThreadRemedy returns the advice against the task called name, if it is a kernel thread that taskset cannot or should not
// move. It returns "" for any other task.
func kernelThreadRemedy(name string) string {
	switch {
	case perCPUThread.MatchString(name):
		return "The kernel binds this thread to its CPU. Isolate the CPU, so that it gets less work; see jitter audit."
	case strings.HasPrefix(name, "kworker/"):
		return "Keep workqueues off the measured CPUs; jitter audit shows how."
	case strings.HasPrefix(name, "irq/"):
		return "This thread follows its interrupt. Move that off the measured CPUs; see jitter audit."
	}
	return ""
}

func preemptedRemedy(r *jitter.Result, c jitter.Culprit) string {
	const highestPriority = 99
	// Older saved results do not record a culprit's priority, so the name is checked too.
	outranksAll := c.Priority >= highestPriority || strings.HasPrefix(c.Name, "migration/")
	atHighest := slices.ContainsFunc(r.Threads, func(t jitter.Thread) bool { return t.Priority == highestPriority })
	switch {
	case !r.Setup.Policy.RealTime() && c.Priority == 0 && !outranksAll:
		return "A real-time priority would help: run as root, with --policy fifo."
	case kernelThreadRemedy(c.Name) != "":
		return kernelThreadRemedy(c.Name)
	case atHighest || outranksAll:
		return "Move that work off the measured CPUs."
	case c.Priority > 0:
		return fmt.Sprintf("Move that work off the measured CPUs, or outrank it with --policy fifo --priority %d.", c.Priority+1)
	}
	return "Move that work off the measured CPUs, or outrank it with --priority."
}

func kernelRemedy(r *jitter.Result, c jitter.Culprit) string {
	move := "move that work to another CPU."
	if perCPUThread.MatchString(c.Name) {
		move = "isolate the CPU, so that its own kernel threads get less work."
	}
	var text string
	switch r.Facts.Preemption.Value {
	case machine.PreemptRT:
		text = "Even this real-time kernel did not yield: " + move
	case machine.PreemptFull, machine.PreemptLazy: // both preempt at once for a real-time thread
		text = "Use a PREEMPT_RT kernel, or " + move
	default:
		text = "Use a PREEMPT_RT kernel, or else boot with preempt=full."
	}
	switch {
	case c.Function != "":
		return text + " At its worst, it was in " + c.Function + "."
	case r.Setup.Trace == jitter.TraceOn:
		return text + " --trace stacks names the kernel function."
	}
	return text
}

func timerRemedy(r *jitter.Result) string {
	places := "in the firmware, or for code that turns interrupts off"
	if r.Facts.Guest.Value {
		places = "at this virtual machine's host, or for code that turns interrupts off"
	}
	if r.Setup.CStates == jitter.Keep && !r.Facts.IdleStates.Value.NoDriver {
		return "Try --cstates hold, against idle states; then look " + places + "."
	}
	return "Look " + places + "."
}

// isTick reports whether name is one of the interrupts and softirqs that make up the kernel's tick.
func isTick(name string) bool {
	return cause.IsTimer(name) || slices.Contains([]string{"TIMER", "HRTIMER", "SCHED", "RCU"}, name)
}

// interruptRemedy returns the advice against the interrupt c. A device's interrupt can be moved to another CPU; the other kinds
// cannot, and each gets its own advice.
func interruptRemedy(c jitter.Culprit) string {
	if isTick(c.Name) {
		return "Each CPU has its own timer. Keep deadlines off its tick with --phase, and other tasks off the CPU."
	}
	switch c.Name {
	case "":
		return "Move interrupts off the measured CPUs; jitter audit shows how."
	case trace.NameReschedule, trace.NameFunctionCall, "IPI":
		return "Other CPUs send these. Isolate the measured CPUs, so that fewer come; see jitter audit."
	case "irq_work":
		return "The kernel raises this for perf, tracing and changes of clock speed. Do less of those on the measured CPUs."
	case scene.NameNMI:
		return "Turn off kernel.nmi_watchdog, and any profiler."
	case trace.NameThermal:
		return "The CPU reached a limit of heat or power. Cool it better, or lower its clock speed."
	case trace.NameMachineCheck, trace.NameDeferredCheck:
		return "The hardware reported errors, as of memory. Look for them in the kernel's log."
	case trace.NameAPICError, trace.NameSpurious, trace.NamePlatform:
		return "The platform raises this, and it cannot be moved. Look in the kernel's log."
	}
	return "Move the interrupt, or the work that raises it, off the measured CPUs; see jitter audit."
}

func throttledRemedy(c jitter.Culprit) string {
	switch c.Name {
	case cause.NameFairServer:
		return "Ordinary tasks were starved, so the kernel ran them: move them to another CPU, or leave them more time."
	case cause.NameRealTime:
		return "Leave the CPU more idle time, or raise kernel.sched_rt_runtime_us."
	case cause.NameQuota:
		return "Raise the cgroup's CPU quota (cpu.max, or a container's CPU limit), or remove it."
	case cause.NameRest:
		return "The period is too short for this machine: it leaves no time to sleep. Lengthen it, or lessen --spin or --work."
	}
	return "Use less of the CPU, or lift the limit that jitter audit shows."
}
