package trace

import "slices"

// sortByTime restores the order of events where an interrupt came between a record's timestamp and its write to the ring.
func sortByTime(events []Event) {
	for i := 1; i < len(events); i++ {
		for j := i; j > 0 && events[j].Time < events[j-1].Time; j-- {
			events[j], events[j-1] = events[j-1], events[j]
		}
	}
}

// FillTasks sets each event's Current from the switches around the event. Only switches name tasks, which keeps the other records small.
// FillTasks works backwards from the switch in which a task leaves the CPU, because only that switch has the task's PID and its name after
// any renaming.
func FillTasks(events []Event) {
	current := Task{TID: UnknownTID, Priority: OrdinaryPriority}
	for _, e := range slices.Backward(events) {
		if e.Kind == Switch {
			current = e.Next // the task that is still on the CPU after the last event
			break
		}
	}
	switchedOut := false
	for i := range slices.Backward(events) {
		e := &events[i]
		switch {
		case e.Kind == Switch:
			if e.Next.TID == current.TID {
				e.Next.PID = current.PID
				e.Next.Name = current.Name
			}
			current = e.Current
			switchedOut = true
		case e.Kind == Rename && switchedOut && e.Name == current.Name:
			current.Name = e.Current.Name
		case e.Kind == Rename:
			e.Name = ""
		}
		e.Current = current
	}
}

// matchExits relabels an IRQ exit as a timer exit if it follows a TimerEnter. On arm64, for example, the kernel handles the timer like any
// other device.
func matchExits(events []Event) {
	inTimer := false
	for i := range events {
		e := &events[i]
		switch e.Kind {
		case TimerEnter:
			inTimer = true
		case Exit:
			if inTimer && e.EntryKind == IRQEnter {
				e.EntryKind = TimerEnter
			}
			inTimer = false
		default:
		}
	}
}
