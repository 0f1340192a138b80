package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/jitter"
)

// A programCheck looks for one mistake in a watched program that makes its threads late, such as a large timer slack.
type programCheck struct {
	topic   string
	applies func(*jitter.Thread) bool
	// advise returns the advice. It is called with the thread that has the most cycles among those that the check applies to.
	advise func(*jitter.Thread) string
}

var programChecks = []programCheck{
	{"timer slack", lateBySlack, func(t *jitter.Thread) string {
		return fmt.Sprintf("A slack of %v is %.0f%% of the lateness. %s", t.Slack, 100*slackFraction(t), slackRemedy)
	}},
	{"no real-time priority", lacksRealTimePriority, func(*jitter.Thread) string {
		return "Any task can delay it. Give it SCHED_FIFO, as with chrt -f 80."
	}},
	{"page faults", faultsInLoop, func(t *jitter.Thread) string {
		return fmt.Sprintf("It had %v after waking, %v of them major. %s", faultsOf(t), t.Watched.MajorFaults, faultRemedy(t.Watched.LocksMemory))
	}},
}

const slackRemedy = "Call prctl(PR_SET_TIMERSLACK, 1), or use a real-time policy."

func faultRemedy(locksMemory bool) string {
	if locksMemory {
		return "Allocate and touch memory before the loop, and free none in it."
	}
	return "Call mlockall, and allocate and touch memory before the loop."
}

// programAdvice returns a line of advice for each of programChecks that applies to a thread that woke too late.
func programAdvice(r *jitter.Result) (lines []string) {
	var threads []*jitter.Thread
	for i := range r.Threads {
		if wokeTooLate(r, &r.Threads[i]) {
			threads = append(threads, &r.Threads[i])
		}
	}
	slices.SortStableFunc(threads, func(a, b *jitter.Thread) int { return cmp.Compare(b.Cycles, a.Cycles) })
	for _, check := range programChecks {
		first := slices.IndexFunc(threads, check.applies)
		if first < 0 {
			continue
		}
		var names []string
		for _, t := range threads {
			if check.applies(t) {
				names = append(names, t.Name)
			}
		}
		lines = append(lines, fmt.Sprintf("%s (%s): %s", check.topic, firstFew(names), check.advise(threads[first])))
	}
	return lines
}

// wokeTooLate reports whether the wake-up latency of t has broken a limit of r. If r has no limits, it reports whether t is the
// worst judged thread: no other has a wake-up latency or a spike above t's maximum wake-up latency.
func wokeTooLate(r *jitter.Result, t *jitter.Thread) bool {
	if len(r.Limits) == 0 {
		for i := range r.Threads {
			other := &r.Threads[i]
			if other != t && !other.Helper && longestDelay(other) > t.Wake.Max {
				return false
			}
		}
		return !t.Helper && t.Cycles > 0
	}
	return slices.ContainsFunc(r.Limits, func(j jitter.Judgement) bool {
		of, bound := j.Limit.Bound()
		onLateness := of == "latency" || of == "wake"
		return j.Verdict == jitter.Fail && j.Thread == t.Name && onLateness && t.Wake.Max > jitter.Nanos(bound)
	})
}

// longestDelay returns the larger of t's maximum wake-up latency and its longest spike.
func longestDelay(t *jitter.Thread) jitter.Nanos {
	longest := t.Wake.Max.OrZero()
	for _, s := range t.Spikes {
		longest = max(longest, s.Latency)
	}
	return longest
}

func lacksRealTimePriority(t *jitter.Thread) bool {
	return !t.Priority.Positive() && !t.Policy.RealTime()
}

// slackFraction returns the fraction of t's total wake-up latency that was due to its timer slack, from 0 to 1.
func slackFraction(t *jitter.Thread) float64 {
	if !t.Wake.Mean.Positive() || !t.Wake.Count.Positive() {
		return 0
	}
	return min(float64(watchedOf(t).SlackLost.OrZero())/(float64(t.Wake.Mean)*float64(t.Wake.Count)), 1)
}

func lateBySlack(t *jitter.Thread) bool {
	const minFraction = 1.0 / 3
	return slackFraction(t) >= minFraction
}

// faultsInLoop reports whether t has page faults in its loop. It ignores a few minor faults, which any program has when it first
// runs a rare code path.
func faultsInLoop(t *jitter.Thread) bool {
	const maxHarmlessFaults, cyclesPerFault = 10, 1000
	return watchedOf(t).MajorFaults.Positive() || faultsOf(t).OrZero() > max(maxHarmlessFaults, t.Cycles/cyclesPerFault)
}

// watchRemedy returns the advice against the culprit c in r, the result of a watch. It returns "" where [commonRemedy] applies.
func watchRemedy(r *jitter.Result, c jitter.Culprit) string {
	isSibling := c.PID != 0 && slices.ContainsFunc(r.Threads, func(t jitter.Thread) bool { return watchedOf(&t).PID == c.PID })
	switch {
	case isSibling && (c.Cause == jitter.CausePreempted || c.Cause == jitter.CauseKernel):
		return "This is another thread of the program itself. Give the two different CPUs, or the urgent one a higher priority."
	case r.Program != nil && c.PID == r.Program.WatcherPID && c.PID != 0:
		return "The watch itself shared a CPU with the program. Pin the program, as with taskset, and jitter keeps to the other CPUs."
	case c.Cause == jitter.CausePreempted:
		return watchedPreemptedRemedy(r, c)
	case c.Cause == jitter.CauseSlack:
		return slackRemedy
	case c.Cause == jitter.CauseOverrun:
		return overrunRemedy(r, c)
	case c.Cause == jitter.CauseUnknown && r.Asked["period"] != "":
		return "A thread may have waited for longer than --period. If that is meant for only one thread, name it, as in --period servo=1ms."
	case c.Cause == jitter.CauseBlocked:
		return blockedRemedy(c)
	case c.Cause == jitter.CauseInversion:
		return "That is priority inversion. Raise the preempted thread's priority or, if it holds a mutex, give the mutex " +
			"priority inheritance (PTHREAD_PRIO_INHERIT)."
	case c.Cause == jitter.CausePageFault:
		return faultRemedy(slices.ContainsFunc(r.Threads, func(t jitter.Thread) bool { return !t.Helper && watchedOf(&t).LocksMemory }))
	case c.Cause == jitter.CauseThrottled && c.Name == "":
		return "Under SCHED_DEADLINE, a thread that has used up its runtime waits for its next period. Give it more runtime."
	case c.Cause == jitter.CauseStopped:
		return "The program was stopped, by a signal or a debugger."
	case c.Cause == jitter.CauseInterrupts && isTick(c.Name):
		return "Each CPU has its own timer. Keep other tasks and their timers off the program's CPUs."
	case c.Cause == jitter.CauseThrottled && c.Name == cause.NameQuota:
		return "Raise the CPU quota of the program's cgroup (cpu.max, or a container's CPU limit), or remove it."
	}
	return ""
}

func overrunRemedy(r *jitter.Result, c jitter.Culprit) string {
	switch {
	case r.Program == nil: // a result saved without Program does not separate running from waiting
		return "The thread was at work, or in another wait, for too long. Move what is slow out of its cycle."
	case c.Name == "pthread_spin_lock":
		return "Another thread held that lock, and the trace cannot show which. Use a mutex with priority inheritance in its place."
	case c.Name == "":
		return "Do less in a cycle, or hand the work to a thread of lower priority."
	}
	return "Do less there in one cycle, or hand that work to a thread of lower priority."
}

// blockedRemedy returns the advice for a thread that blocked within its cycle. c names what the thread waited for: another thread,
// a file or a function.
func blockedRemedy(c jitter.Culprit) string {
	switch {
	case c.PID != 0 || strings.Contains(c.Summary, " for "+c.Name+", which "): // PID is 0 if several processes had the name
		return "Do not wait for that thread within a cycle: pass data through a queue that never blocks, or shorten what it does meanwhile."
	case strings.HasPrefix(c.Name, "runtime."):
		return "Go's scheduler waits there, so this thread's cycles are no goroutine's. Limit wake.max, or use a jitter.Recorder."
	case c.Name != "":
		return "Move that call out of the cycle, for example to a thread of lower priority."
	}
	return "The thread waited within its cycle. Move what can block to a thread of lower priority."
}

func watchedPreemptedRemedy(r *jitter.Result, c jitter.Culprit) string {
	const highestPriority = 99
	heldUpTimer := func(t jitter.Thread) bool { return watchedOf(&t).Deferred > 0 && int(t.Priority.OrZero()) > c.Priority }
	switch {
	case kernelThreadRemedy(c.Name) != "":
		return kernelThreadRemedy(c.Name)
	case slices.ContainsFunc(r.Threads, heldUpTimer):
		return "This kernel runs a timerfd or a POSIX timer in ktimers or ksoftirqd, which that task holds up. Wait with clock_nanosleep."
	case c.Priority >= highestPriority:
		return "Move that work off the program's CPUs."
	case c.Priority > 0:
		return fmt.Sprintf("Move that work off the program's CPUs, or outrank it with a priority of %d.", c.Priority+1)
	}
	return "Move that work off the program's CPUs, or outrank it with a real-time priority."
}
