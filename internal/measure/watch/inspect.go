package watch

import (
	"os"
	"slices"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
)

// A thread is looked up in /proc at its first cycle, and then at growing intervals within these bounds, in ns.
const (
	minInspectInterval = 40e6
	maxInspectInterval = 2e9
)

// An inspection holds the readings of /proc for a row's thread. A reading is confirmed once the thread has entered its main wait
// again. Only confirmed readings are reported, which leaves out what a thread does after its loop.
type inspection struct {
	first             machine.Thread
	confirmed         machine.Thread // the latest confirmed reading; until there is one, the first reading
	newest            machine.Thread
	readings          int   // the number of readings so far
	confirmedReadings int   // the number of readings up to and including the confirmed reading
	firstAt, newestAt int64 // when first and newest were read
	nextAt            int64 // when the next reading is due
	affinityChanged   bool  // a confirmed reading had other CPUs than the first
}

// confirm confirms the newest reading if it is older than at, the time at which the thread entered its main wait.
func (i *inspection) confirm(at int64) {
	if i.confirmedReadings < i.readings && at > i.newestAt {
		i.confirmedReadings = i.readings
		i.confirmed = i.newest
		i.affinityChanged = i.affinityChanged || !slices.Equal(i.confirmed.CPUs, i.first.CPUs)
	}
}

// pageFaults returns the page faults between the first reading and the confirmed reading. They are unknown with fewer than two.
func (i *inspection) pageFaults() (minor, major result.Count) {
	if i.confirmedReadings < 2 {
		return result.Unknown, result.Unknown
	}
	return result.Count(i.confirmed.MinorFaults - i.first.MinorFaults), result.Count(i.confirmed.MajorFaults - i.first.MajorFaults)
}

// inspect reads from /proc and the cgroups what the trace does not show: each thread's policy, affinity, page faults and CPU quota.
func (w *Watcher) inspect() {
	var quota *machine.QuotaMonitor // the previous row's monitor, since the threads of a process mostly share a cgroup
	for _, r := range w.rows.all {
		if r.alive && w.now >= r.nextAt && w.inspectRow(r) {
			if r.quota == nil {
				r.quota = quota
			}
			r.quota = w.root.MonitorQuotaOf(int(r.thread.tid), r.quota)
		}
		if r.alive && r.quota != nil && r.quota != quota {
			quota = r.quota
			quota.Read()
		}
	}
}

// inspectRow reads /proc for r's thread, and schedules the next reading. It reports whether the thread could be read.
func (w *Watcher) inspectRow(r *row) (ok bool) {
	task, ok := w.root.Thread(int(r.thread.tid))
	if ok {
		if r.readings == 0 {
			r.first = task
			r.confirmed = task
			r.firstAt = w.now
		}
		r.newest = task
		r.newestAt = w.now
		r.readings++
		w.inspected = true
	}
	r.nextAt = w.now + min(max(w.now-r.firstAt, minInspectInterval), maxInspectInterval)
	return ok
}

// Spare returns the subset of cpus that the program is least likely to need, for the watcher to run on. It returns nil if no thread
// has been inspected since the last call.
func (w *Watcher) Spare(cpus rt.CPUSet) rt.CPUSet {
	if !w.inspected {
		return nil
	}
	w.inspected = false
	var threads []machine.Thread
	for _, r := range w.rows.all {
		if r.alive && r.readings > 0 {
			threads = append(threads, r.newest)
		}
	}
	return spare(cpus, threads)
}

// SpareNow is [Watcher.Spare] for use before the watch. It inspects the current threads of the process pid and its descendants.
func SpareNow(root machine.Root, pid int, cpus rt.CPUSet) rt.CPUSet {
	var threads []machine.Thread
	for _, process := range append(root.Descendants(pid), pid) {
		for _, tid := range root.ThreadsOf(process) {
			t, ok := root.Thread(tid)
			if ok && process != os.Getpid() {
				threads = append(threads, t)
			}
		}
	}
	return spare(cpus, threads)
}

// spare returns cpus without the CPUs that threads are pinned to. If none remain, it removes only the real-time threads' CPUs. If still
// none remain, it returns cpus.
func spare(cpus rt.CPUSet, threads []machine.Thread) rt.CPUSet {
	freeOfAll, freeOfRealTime := cpus, cpus
	for _, t := range threads {
		if len(cpus.Without(t.CPUs)) == 0 {
			continue
		}
		freeOfAll = freeOfAll.Without(t.CPUs)
		if t.Priority > 0 {
			freeOfRealTime = freeOfRealTime.Without(t.CPUs)
		}
	}
	for _, spare := range []rt.CPUSet{freeOfAll, freeOfRealTime} {
		if len(spare) > 0 {
			return spare
		}
	}
	return cpus
}
