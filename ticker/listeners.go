package ticker

import "github.com/takt/takt/ticker/internal/ending"

// init provides ending.Listen, through which package isolate learns that a task has ended.
func init() {
	ending.Listen = func(handle any, l *ending.Listener) {
		h, _ := handle.(*Handle)
		l.Next = h.listeners
		h.listeners = l
	}
}

// notifyEnded calls the task's listeners, and removes them.
func (h *Handle) notifyEnded() {
	for h.listeners != nil {
		l := h.listeners
		h.listeners = l.Next
		l.Next = nil
		l.Ended()
	}
}
