package trace

import (
	"fmt"
	"slices"
	"strings"
)

// This file profiles running tasks: it records a Tick event at each of the kernel's timer ticks, which interrupt them anyway.

// tickFunctions are the names of the tick timer's callback in different kernel versions.
var tickFunctions = []string{"tick_nohz_handler", "tick_nohz_highres_handler", "tick_sched_timer"}

// An Activity is what the kernel was doing on behalf of a task when the tick interrupted that task.
type Activity uint8

// The values of Activity. Zero means that the task was in user mode, or that the kernel was doing something else.
const (
	Faulting Activity = iota + 1 // handling a page fault
	Spinning                     // spinning for a lock with priority inheritance, whose holder was running on another CPU
)

// activities maps the name of a kernel function to the activity that its presence in a stack shows.
var activities = map[string]Activity{
	lastActivityFunction: Faulting,
	"do_user_addr_fault": Faulting,
	"do_page_fault":      Faulting,
	"futex_lock_pi":      Spinning,
}

// lastActivityFunction is in every kernel, and has the highest address of the functions in activities. So the scan of /proc/kallsyms
// need not look for others after it.
const lastActivityFunction = "handle_mm_fault"

// An activityRange is the address range of one function in activities. to is exclusive, and 0 until the next symbol has been read.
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

// tickSymbols holds the kernel addresses that are needed to record and decode Tick events.
type tickSymbols struct {
	tickAddresses []uint64 // the addresses of tickFunctions
	ranges        []activityRange
	hasLast       bool // ranges includes lastActivityFunction
}

// add notes the kernel function name at address, if t needs it. Call it for every kernel function, in order of address.
func (t *tickSymbols) add(name []byte, address uint64) {
	last := len(t.ranges) - 1
	if last >= 0 && t.ranges[last].to == 0 && address > t.ranges[last].from {
		t.ranges[last].to = address
	}
	if activity, ok := activities[string(name)]; ok {
		t.ranges = append(t.ranges, activityRange{from: address, activity: activity})
		t.hasLast = t.hasLast || string(name) == lastActivityFunction
	}
	if slices.ContainsFunc(tickFunctions, func(known string) bool { return known == string(name) }) {
		t.tickAddresses = append(t.tickAddresses, address)
	}
}

// complete reports whether t has all the addresses that it needs.
func (t *tickSymbols) complete() bool {
	return len(t.tickAddresses) > 0 && t.hasLast && t.ranges[len(t.ranges)-1].to != 0
}

// tracepoint returns the tracepoint for Tick events. Its filter leaves out idle CPUs.
func (t *tickSymbols) tracepoint() tracepoint {
	var terms []string
	for _, address := range t.tickAddresses {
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
