package trace

import (
	"fmt"
	"slices"
	"strings"
)

// This file samples running tasks at the kernel's tick, which interrupts them anyway.

// tickFunctions are the names that the function of the tick's timer has had.
var tickFunctions = []string{"tick_nohz_handler", "tick_nohz_highres_handler", "tick_sched_timer"}

// An Activity is what the kernel was doing for a task that a Tick found.
type Activity uint8

// The zero Activity is any other, or none.
const (
	Faulting Activity = iota + 1 // it handled a page fault
	Spinning                     // it spun for a lock with priority inheritance, whose holder ran on another CPU
)

// activities has the functions of the kernel that show each.
var activities = map[string]Activity{
	lastFunction:         Faulting,
	"do_user_addr_fault": Faulting,
	"do_page_fault":      Faulting,
	"futex_lock_pi":      Spinning,
}

// lastFunction is in every kernel, and has the highest address of activities.
const lastFunction = "handle_mm_fault"

// An activityRange is the code of one of activities. to is exclusive, and 0 until it is known.
type activityRange struct {
	from, to uint64
	activity Activity
}

// activityOf reads the call chain at c, and returns the activity of its outermost function that is among ranges.
func activityOf(ranges []activityRange, c *cursor) (found Activity) {
	for range min(c.number(8), maxFrames) {
		address := c.number(8)
		for _, r := range ranges {
			if address >= r.from && address < r.to {
				found = r.activity
			}
		}
	}
	return found
}

// tickSymbols holds the addresses that sampling at the tick needs.
type tickSymbols struct {
	ticks   []uint64
	ranges  []activityRange
	hasLast bool // ranges has lastFunction
}

// take takes each of the kernel's functions, in order of address.
func (t *tickSymbols) take(name []byte, address uint64) {
	last := len(t.ranges) - 1
	if last >= 0 && t.ranges[last].to == 0 && address > t.ranges[last].from {
		t.ranges[last].to = address
	}
	if activity, ok := activities[string(name)]; ok {
		t.ranges = append(t.ranges, activityRange{from: address, activity: activity})
		t.hasLast = t.hasLast || string(name) == lastFunction
	}
	if slices.ContainsFunc(tickFunctions, func(known string) bool { return known == string(name) }) {
		t.ticks = append(t.ticks, address)
	}
}

func (t *tickSymbols) complete() bool {
	return len(t.ticks) > 0 && t.hasLast && t.ranges[len(t.ranges)-1].to != 0
}

// tracepoint returns the tracepoint for Tick events. Its filter leaves out idle CPUs.
func (t *tickSymbols) tracepoint() tracepoint {
	var terms []string
	for _, address := range t.ticks {
		terms = append(terms, fmt.Sprintf("function == %#x", address))
	}
	return tracepoint{
		path:       "timer/hrtimer_expire_entry",
		kind:       Tick,
		filter:     fmt.Sprintf("%s != 0 && (%s)", currentField, strings.Join(terms, " || ")),
		fields:     []string{currentField},
		site:       true,
		activities: t.ranges,
	}
}
