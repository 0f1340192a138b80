package audit

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

// A liveState lists the interrupts and tasks on the real-time CPUs. Only the running machine can tell these, since a result does
// not save them.
type liveState struct {
	root          machine.Root   // the file system that holds /proc and /sys
	movable       []machine.IRQ  // IRQs that can be moved by writing their affinity
	moving        []machine.IRQ  // IRQs whose affinity already excludes these CPUs; on x86 they move at their next interrupt
	managed       []machine.IRQ  // IRQs whose affinity the kernel manages, and refuses to change
	tasks         []machine.Task // real-time tasks that may run on these CPUs
	tasksComplete bool           // false if some processes could not be seen, so that tasks may lack some
}

func newLiveState(root machine.Root, cpus rt.CPUSet) *liveState {
	s := &liveState{root: root}
	for _, irq := range root.DeviceIRQs() {
		switch {
		case !machine.Overlap(irq.Targets, cpus):
		case root.Managed(irq):
			s.managed = append(s.managed, irq)
		case machine.Overlap(root.Allowed(irq), cpus):
			s.movable = append(s.movable, irq)
		default:
			s.moving = append(s.moving, irq)
		}
	}
	tasks, complete := root.RealTimeTasks()
	s.tasksComplete = complete
	for _, task := range tasks {
		if machine.Overlap(task.Allowed, cpus) {
			s.tasks = append(s.tasks, task)
		}
	}
	return s
}

func (s system) isLive() bool { return s.live != nil }

func irqNames(irqs []machine.IRQ) string {
	var names []string
	for _, irq := range irqs {
		names = append(names, fmt.Sprintf("%s (%s)", irq.Name, irq.Number))
	}
	return cmp.Or(strings.Join(names, ", "), machine.None)
}

func judgeIRQs(s system) outcome {
	switch {
	case !s.isLive() || !s.IRQs.Known:
		return okIf(s.IRQs, s.IRQs.Value.OnCPUs == 0)
	case len(s.live.movable) > 0:
		return outcome{Warn, "these can move: " + irqNames(s.live.movable)}
	case len(s.live.moving) > 0:
		return outcome{OK, "these leave when they next fire: " + irqNames(s.live.moving)}
	}
	return outcome{OK, "none that can move"}
}

func adviseIRQs(s system) advice {
	if !s.isLive() {
		return advice{text: "run jitter audit on that machine, to see which of them can move"}
	}
	a := advice{
		text: fmt.Sprintf("move them to CPU %v, and stop irqbalance if it runs", s.housekeeping),
		boot: []string{"irqaffinity=" + s.housekeeping.String()},
	}
	for _, irq := range s.live.movable {
		a.commands = append(a.commands, s.writeCommands(s.housekeeping.String(), irq.AffinityFile())...)
	}
	return a
}

func judgeManagedIRQs(s system) outcome {
	names := irqNames(s.live.managed)
	switch {
	case !s.IRQs.Known:
		return outcome{Unknown, machine.Unknown}
	case len(s.live.managed) == 0:
		return outcome{OK, names}
	case s.live.root.SteersManagedIRQs(s.realTime): // so these IRQs belong to device queues that serve no other CPU
		return outcome{OK, names + ", only for I/O from isolated CPUs"}
	}
	return outcome{Warn, names}
}

func adviseManagedIRQs(s system) advice {
	a := bootWith(isolcpusPrefix + s.withRealTimeCPUs(s.Isolated))
	a.text += ", and do no I/O on these CPUs"
	return a
}

func judgeTasks(s system) outcome {
	var names []string
	for _, task := range s.live.tasks {
		policy := "deadline"
		if task.Priority > 0 {
			policy = fmt.Sprint("priority ", task.Priority)
		}
		names = append(names, fmt.Sprintf("%s (%d, %s)", task.Name, task.ID, policy))
	}
	switch {
	case len(names) > 0:
		return outcome{Warn, strings.Join(names, ", ")}
	case !s.live.tasksComplete:
		return outcome{Unknown, "none in sight, but some processes are hidden"}
	}
	return outcome{OK, machine.None}
}

// adviseTasks advises moving real-time tasks off the real-time CPUs. It gives no command for a task that is pinned to those CPUs,
// since that task may be the intended workload. It gives none for a SCHED_DEADLINE task either, since the kernel refuses to narrow
// such a task's affinity.
func adviseTasks(s system) advice {
	if len(s.live.tasks) == 0 {
		return advice{text: "run the audit as root, outside any container"}
	}
	a := advice{text: "move or stop those that are not meant to be there"}
	for _, task := range s.live.tasks {
		taskset := func(cpus rt.CPUSet) string { return fmt.Sprintf("taskset -p %s %d", machine.Mask(cpus), task.ID) }
		elsewhere := task.Allowed.Without(s.realTime)
		if machine.Overlap(elsewhere, rt.CPUSet(s.Online.Value)) && task.Priority > 0 {
			a.commands = append(a.commands, Command{Do: taskset(elsewhere), Undo: taskset(task.Allowed)})
		}
	}
	return a
}
