package cause

import (
	"cmp"
	"slices"
	"sort"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// This file divides into parts a spike that lies mostly in a watched thread's work, such as that of a long cycle. Within its work,
// the thread may run, be preempted, or wait for other tasks.

const (
	// maxChains is the maximum number of waits in one spike that get a [Chain]. The longest waits are chosen.
	maxChains = 64
	// minActivitySamples is how many samples must show a [trace.Activity] before any time is attributed to that activity.
	minActivitySamples = 2
	// maxResumeGap is the maximum time between two waits, in ns, for the second to count as resuming the first.
	maxResumeGap = 200_000
)

// IsMostlyWork reports whether s is the spike of a watched thread, and more than half of it lies in the work of its cycle or of the
// previous cycle. Such a spike is divided by [Replay.DivideLong].
func (s *Spike) IsMostlyWork() bool {
	return s.Start != 0 && 2*(max(s.WorkEnd-s.Due, 0)+s.Due+s.Length-s.Start) > s.Length
}

// DivideLong sets Parts, Work and Overwritten in s, a long cycle of the watched thread task. segments must cover s, and t must hold
// the events of all CPUs during s. Afterwards, the caller sets Function and File in the links of [Spike.Chains], and then calls
// [Spike.NameParts].
func (r *Replay) DivideLong(t *Timeline, thread ThreadInfo, task trace.Task, s *Spike, segments []Segment) {
	end := s.Due + s.Length
	waits := slices.DeleteFunc(t.segmentsOf(task.TID, s.Due, end, -1), func(w taskSegment) bool {
		return !w.isWait || !s.inWork(w.From) || (w.switchOut != nil && w.switchOut.State == trace.Stopped)
	})
	waits = t.joinResumed(waits)
	minLength := minFollowedLength(waits)
	var parts []Part
	at := s.Due
	for _, segment := range segments {
		for at < segment.To {
			if len(waits) > 0 && waits[0].From <= at {
				parts = appendPart(parts, r.waitPart(t, thread, task, waits[0], minLength))
				at = waits[0].To
				waits = waits[1:]
				continue
			}
			piece := segment
			if at > segment.From {
				piece = Segment{From: at, To: segment.To, CPU: segment.CPU, State: trace.Runnable}
			}
			if len(waits) > 0 {
				piece.To = min(piece.To, waits[0].From)
			}
			parts = JoinParts(parts, r.partsIn(t, thread, s, piece))
			at = piece.To
		}
	}
	s.Overwritten = min(max(t.since, s.Due), end) - s.Due
	samples := t.samples(task.TID, s.Due, end)
	s.Parts = separateActivities(parts, samples)
	work := Link{Task: task, State: result.LinkRan, From: s.Due, To: end, Samples: samples}
	if s.HasMuchUsualWork() {
		work.UsualWork = s.UsualWork
		work.UsualSamples = t.samples(task.TID, s.UsualFrom, s.Due-1)
	} else { // drop the samples of the usual work: a tick that is in phase with the period could hit that work in every cycle
		work.Samples = slices.DeleteFunc(samples, func(sample Sample) bool { return sample.Time >= s.Start && sample.Time < s.Start+s.UsualWork })
	}
	s.Work = &Chain{Links: []Link{work}}
}

// HasMuchUsualWork reports whether s.UsualWork is over a quarter of s. The samples of the usual work could then outnumber the samples
// of the extra work that made the cycle long.
func (s *Spike) HasMuchUsualWork() bool { return 4*s.UsualWork > s.Length }

// joinResumed returns waits, with each wait that resumes an earlier wait merged into that earlier wait. The wake-up between the two
// was not what the thread was waiting for. Short waits between the two, such as for the mutex of a condition variable, are merged
// too.
func (t *Timeline) joinResumed(waits []taskSegment) (joined []taskSegment) {
	for _, w := range waits {
		recent := sort.Search(len(joined), func(i int) bool { return w.From-joined[i].To < maxResumeGap })
		resumed := slices.IndexFunc(joined[recent:], func(earlier taskSegment) bool { return t.resumes(w, earlier) })
		if resumed >= 0 {
			first := joined[recent+resumed]
			w.From = first.From
			w.switchOut = first.switchOut
			joined = joined[:recent+resumed]
		}
		joined = append(joined, w)
	}
	return joined
}

// resumes reports whether the wait later continues the wait earlier: the thread went straight back to waiting for the same object at
// the same place, as after a signal or a wake-up meant for another thread. The two are separate waits if either was ended by a reply
// to the thread's own request.
func (t *Timeline) resumes(later, earlier taskSegment) bool {
	if later.switchOut == nil || earlier.switchOut == nil {
		return false
	}
	same := later.switchOut.Site == earlier.switchOut.Site &&
		trace.WaitObject(later.switchOut.SyscallArg) == trace.WaitObject(earlier.switchOut.SyscallArg)
	soon := later.From-earlier.To < (earlier.To-earlier.From)/4
	return same && soon && !t.isReply(earlier, -never) && !t.isReply(later, earlier.To)
}

// isReply reports whether wait was ended by a reply: the task that ended it had itself last been woken by the waiting thread, at the
// time since or later.
func (t *Timeline) isReply(wait taskSegment, since int64) bool {
	if stateOfWait(t, wait) != result.LinkWaited {
		return false
	}
	request := t.lastWake(wait.wakeUp.Current.TID, since, wait.wakeUp.Time)
	return request != nil && !request.InInterrupt && request.Current.TID == wait.switchOut.tid
}

// minFollowedLength returns the minimum length, in ns, that a wait needs to get a chain, so that at most maxChains of waits get one.
func minFollowedLength(waits []taskSegment) int64 {
	if len(waits) <= maxChains {
		return 0
	}
	var lengths []int64
	for _, w := range waits {
		lengths = append(lengths, w.To-w.From)
	}
	slices.Sort(lengths)
	return lengths[len(lengths)-maxChains-1] + 1
}

// waitPart returns the part for wait, a wait within the work of task. If the wait lasted at least minLength ns, the part has a chain,
// and is named after the chain's culprit if there is one.
func (r *Replay) waitPart(t *Timeline, thread ThreadInfo, task trace.Task, wait taskSegment, minLength int64) Part {
	p := Part{Kind: result.PartBlocked, Length: wait.To - wait.From, cause: result.CauseBlocked}
	if p.Length < minLength {
		return p
	}
	p.chain = r.followWait(t, thread, task, wait)
	p.chain.Links[0].WaitedForIO = wait.switchOut != nil && wait.switchOut.State == trace.Blocked && p.chain.endsAtDevice()
	culprit := p.chain.culprit()
	if p.chain.isInversion() {
		p.cause = result.CauseInversion
		culprit = p.chain.last()
	}
	if culprit == nil {
		p.call = [2]uint64{p.chain.Links[0].Site.IP, p.chain.Links[0].SyscallArg}
		return p
	}
	p.Name = culprit.Task.Name
	p.PID = culprit.Task.PID
	p.tid = culprit.Task.TID
	if p.cause == result.CauseInversion {
		p.Name += ", preempted by " + cmp.Or(culprit.Preemptor.Name, nameOtherTasks)
	}
	return p
}

// separateActivities returns parts, with some of the thread's work moved into two new parts: one for page faults, and one for
// spinning on a lock. Each gets the same fraction of the work as it has of samples.
func separateActivities(parts []Part, samples []Sample) []Part {
	counts := map[trace.Activity]int64{}
	for _, sample := range samples {
		counts[sample.Activity]++
	}
	timeIn := func(length int64, activity trace.Activity) int64 {
		if counts[activity] < minActivitySamples {
			return 0
		}
		return length * counts[activity] / int64(len(samples))
	}
	fault := Part{Kind: result.PartFault, cause: result.CausePageFault}
	spin := Part{Kind: result.PartBlocked, cause: result.CauseBlocked}
	for i := range parts {
		p := &parts[i]
		if p.cause != result.CauseOverrun {
			continue
		}
		faulting := timeIn(p.Length, trace.Faulting)
		spinning := timeIn(p.Length, trace.Spinning)
		p.Length -= faulting + spinning
		fault.Length += faulting
		spin.Length += spinning
	}
	return slices.DeleteFunc(append(parts, fault, spin), func(p Part) bool { return p.Length == 0 })
}

// Chains returns s.Work, followed by the chains of the waits in s.
func (s *Spike) Chains() []*Chain {
	chains := []*Chain{s.Work}
	for i := range s.Parts {
		if s.Parts[i].chain != nil {
			chains = append(chains, s.Parts[i].chain)
		}
	}
	return chains
}

// NameParts names each part for a wait whose chain has no culprit thread. The name is the file on which the thread waited, or else
// the function in which it waited.
func (s *Spike) NameParts() {
	for i := range s.Parts {
		p := &s.Parts[i]
		if p.chain != nil && p.tid == 0 {
			p.Name = cmp.Or(p.chain.Links[0].File, p.chain.Links[0].Function)
			p.call = [2]uint64{}
		}
	}
}
