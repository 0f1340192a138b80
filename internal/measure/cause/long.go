package cause

import (
	"cmp"
	"slices"
	"sort"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// This file divides a spike that holds a watched thread's work.

const (
	// maxChains bounds the waits of one spike that are followed. The longest are.
	maxChains = 64
	// minActivitySamples is how many of the tick's samples must show an activity of the kernel, for any time to count as that.
	minActivitySamples = 2
	// maxPause is how soon a thread must be back in a wait to have resumed it, in ns.
	maxPause = 200_000
)

// HoldsWork reports whether most of s, the spike of a watched thread, lies in the work of its cycle or of the cycle before.
func (s *Spike) HoldsWork() bool {
	return s.Start != 0 && 2*(max(s.WorkEnd-s.Due, 0)+s.Due+s.Late-s.Start) > s.Late
}

// DivideLong sets the parts of s, which segments cover. Its thread is task, and t holds the events of its time.
// The caller then names the links of s.Chains, and calls s.NameParts.
func (r *Replay) DivideLong(t *Timeline, thread ThreadInfo, task trace.Task, s *Spike, segments []Segment) {
	end := s.Due + s.Late
	waits := slices.DeleteFunc(t.stretches(task.TID, s.Due, end, -1), func(w stretch) bool {
		return !w.waits || !s.inWork(w.From) || (w.left != nil && w.left.State == trace.Stopped)
	})
	waits = t.joinResumed(waits)
	minLength := shortestFollowed(waits)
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
	} else { // a tick that keeps step with the period could still find the thread at its usual work each time
		work.Samples = slices.DeleteFunc(samples, func(sample Sample) bool { return sample.Time >= s.Start && sample.Time < s.Start+s.UsualWork })
	}
	s.Work = &Chain{Links: []Link{work}}
}

// HasMuchUsualWork reports whether the thread's usual work is so much of s that its samples could outnumber those of the rest.
func (s *Spike) HasMuchUsualWork() bool { return 4*s.UsualWork > s.Late }

// joinResumed joins each of waits to an earlier one that it resumes. Whoever woke the thread in between was not what it waited for.
// Short waits between the two, as for the mutex of a condition variable, become part of the joined one.
func (t *Timeline) joinResumed(waits []stretch) (joined []stretch) {
	for _, w := range waits {
		recent := sort.Search(len(joined), func(i int) bool { return w.From-joined[i].To < maxPause })
		resumed := slices.IndexFunc(joined[recent:], func(earlier stretch) bool { return t.resumes(w, earlier) })
		if resumed >= 0 {
			first := joined[recent+resumed]
			w.From = first.From
			w.left = first.left
			joined = joined[:recent+resumed]
		}
		joined = append(joined, w)
	}
	return joined
}

// resumes reports whether, with later, the thread went straight back into the wait earlier, as after a signal or a wake-up meant for
// another. It did not if either wait was ended by the reply to a request of its own.
func (t *Timeline) resumes(later, earlier stretch) bool {
	if later.left == nil || earlier.left == nil {
		return false
	}
	same := later.left.Site == earlier.left.Site && trace.WaitObject(later.left.Operand) == trace.WaitObject(earlier.left.Operand)
	soon := later.From-earlier.To < (earlier.To-earlier.From)/4
	return same && soon && !t.isReply(earlier, -never) && !t.isReply(later, earlier.To)
}

// isReply reports whether wait was ended by a task that the waiting thread itself had last woken, at since or later.
func (t *Timeline) isReply(wait stretch, since int64) bool {
	if endOf(t, wait) != result.LinkWaited {
		return false
	}
	request := t.lastWake(wait.woken.Current.TID, since, wait.woken.Time)
	return request != nil && !request.InInterrupt && request.Current.TID == wait.left.tid
}

// shortestFollowed returns the length from which one of waits is among the longest maxChains.
func shortestFollowed(waits []stretch) int64 {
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

// waitPart returns the part for wait, which is in the work of task. It follows a wait of minLength or more.
func (r *Replay) waitPart(t *Timeline, thread ThreadInfo, task trace.Task, wait stretch, minLength int64) Part {
	p := Part{Kind: result.PartBlocked, Length: wait.To - wait.From, cause: result.CauseBlocked}
	if p.Length < minLength {
		return p
	}
	p.chain = r.follow(t, thread, task, wait)
	p.chain.Links[0].OnDisk = wait.left != nil && wait.left.State == trace.Blocked && p.chain.endsAtDevice()
	culprit := p.chain.culprit()
	if p.chain.isInversion() {
		p.cause = result.CauseInversion
		culprit = p.chain.last()
	}
	if culprit == nil {
		p.call = [2]uint64{p.chain.Links[0].Site.IP, p.chain.Links[0].Operand}
		return p
	}
	p.Name = culprit.Task.Name
	p.PID = culprit.Task.PID
	p.tid = culprit.Task.TID
	if p.cause == result.CauseInversion {
		p.Name += ", preempted by " + cmp.Or(culprit.By.Name, nameOtherTasks)
	}
	return p
}

// separateActivities takes out of the thread's own work the shares in which samples show page faults, or a spin for a lock.
func separateActivities(parts []Part, samples []Sample) []Part {
	counts := map[trace.Activity]int64{}
	for _, sample := range samples {
		counts[sample.Activity]++
	}
	shareOf := func(length int64, activity trace.Activity) int64 {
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
		faulting := shareOf(p.Length, trace.Faulting)
		spinning := shareOf(p.Length, trace.Spinning)
		p.Length -= faulting + spinning
		fault.Length += faulting
		spin.Length += spinning
	}
	return slices.DeleteFunc(append(parts, fault, spin), func(p Part) bool { return p.Length == 0 })
}

// Chains returns every chain of s: that of its own work, and those of its waits.
func (s *Spike) Chains() []*Chain {
	chains := []*Chain{s.Work}
	for i := range s.Parts {
		if s.Parts[i].chain != nil {
			chains = append(chains, s.Parts[i].chain)
		}
	}
	return chains
}

// NameParts gives the waits that no other thread has ended the name of their file, or else of their function.
func (s *Spike) NameParts() {
	for i := range s.Parts {
		p := &s.Parts[i]
		if p.chain != nil && p.tid == 0 {
			p.Name = cmp.Or(p.chain.Links[0].File, p.chain.Links[0].Function)
			p.call = [2]uint64{}
		}
	}
}
