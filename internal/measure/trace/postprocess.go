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

// FillTasks sets each event's Current from the switches around it. Only switches name tasks, which keeps the other records small. It works
// back from the switch with which a task leaves the CPU: only that has the task's PID, and its name after any renaming.
func FillTasks(events []Event) {
	current := Task{TID: UnknownTID, Priority: OrdinaryPriority}
	for _, e := range slices.Backward(events) {
		if e.Kind == Switch {
			current = e.Next // which is still on the CPU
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

// matchExits marks the exits of a timer that the kernel handles as it does any device, as on arm64.
func matchExits(events []Event) {
	inTimer := false
	for i := range events {
		e := &events[i]
		switch e.Kind {
		case TimerEnter:
			inTimer = true
		case Exit:
			if inTimer && e.Of == IRQEnter {
				e.Of = TimerEnter
			}
			inTimer = false
		default:
		}
	}
}
