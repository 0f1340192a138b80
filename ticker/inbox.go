package ticker

// A Handle may be changed from any goroutine, but only the loop's thread touches the schedule. So a change is stored in the
// handle, and the handle is posted to the loop's inbox. The loop applies the changes between two calls.

// post puts h into the inbox, a stack that needs no lock, and wakes the loop.
func (l *Loop) post(h *Handle) {
	if h.posted.Swap(true) {
		return
	}
	h.next = l.inbox.Load()
	for !l.inbox.CompareAndSwap(h.next, h) {
		h.next = l.inbox.Load()
	}
	l.wake()
}

// oldestFirst reverses the list that starts at newest and is linked by Handle.next. It returns the new head.
func oldestFirst(newest *Handle) (oldest *Handle) {
	for newest != nil {
		h := newest
		newest = h.next
		h.next = oldest
		oldest = h
	}
	return oldest
}

// applyChanges empties the inbox, and applies each handle's changes to the schedule. It fails only if a
// new watch cannot be started.
func (l *Loop) applyChanges(now int64) error {
	var newWatches []*Handle // started after the removals, which may free their descriptors
	for next := oldestFirst(l.inbox.Swap(nil)); next != nil; {
		h := next
		next = h.next
		h.next = nil
		h.posted.Store(false)
		if h.removed.Load() {
			l.drop(h)
			l.spreadGroups.release(&h.phaseSlot)
			continue
		}
		if h.watch != nil {
			newWatches = append(newWatches, h)
			continue
		}
		if h.isSingle() {
			l.placeSingle(h, now)
			continue
		}
		change := h.rate.Swap(nil)
		if change != nil {
			h.setRate(*change)
			h.spareRate.Store(change)
		}
		if h.spread {
			h.assignSlot(&l.spreadGroups)
		}
		if !h.begun {
			h.begin(now)
		}
		h.switchRate()
		d := h.shift.Swap(0)
		if d != 0 {
			h.shiftBy(d)
		}
		h.publishDue()
		l.queue.place(h, now)
	}
	for _, h := range newWatches {
		if err := l.startWatch(h); err != nil {
			return err
		}
	}
	return nil
}
