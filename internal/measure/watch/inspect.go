package watch

import (
	"os"
	"slices"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
)

// A thread is looked up in /proc at its first cycle, and then ever more seldom, within these bounds.
const (
	inspectSoonest = 40e6
	inspectLatest  = 2e9
)

// An inspection is what /proc has said of a row's thread. A reading counts once a cycle has followed it, so
// what a thread does after its loop is left out.
type inspection struct {
	first, task             machine.Thread // the first reading, and the last that counts
	newest                  machine.Thread
	readings, counted       int
	firstAt, newestAt, next int64
	moved                   bool // its affinity has changed
}

// confirm makes the newest reading count if the thread entered its main wait, at the time at, after that reading.
func (i *inspection) confirm(at int64) {
	if i.counted < i.readings && at > i.newestAt {
		i.counted = i.readings
		i.task = i.newest
		i.moved = i.moved || !slices.Equal(i.task.CPUs, i.first.CPUs)
	}
}

// faults returns the page faults between the first reading and the last, which are unknown without two.
func (i *inspection) faults() (minor, major result.Count) {
	if i.counted < 2 {
		return result.Unknown, result.Unknown
	}
	return result.Count(i.task.MinorFaults - i.first.MinorFaults), result.Count(i.task.MajorFaults - i.first.MajorFaults)
}

// inspect reads what the kernel's record does not show: each thread's policy, CPUs, page faults and quota.
func (w *Watcher) inspect() {
	var quota *machine.QuotaMonitor // the threads of a process mostly share one
	for _, r := range w.rows.all {
		if r.alive && w.now >= r.next && w.inspectRow(r) {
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

func (w *Watcher) inspectRow(r *row) (ok bool) {
	task, ok := w.root.Thread(int(r.thread.tid))
	if ok {
		if r.readings == 0 {
			r.first = task
			r.task = task
			r.firstAt = w.now
		}
		r.newest = task
		r.newestAt = w.now
		r.readings++
		w.inspected = true
	}
	r.next = w.now + min(max(w.now-r.firstAt, inspectSoonest), inspectLatest)
	return ok
}

// Spare returns those of cpus that the program is least likely to need. It returns nil if no thread has been inspected since the last call.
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

// SpareNow is [Watcher.Spare] for the time before the watch. It goes by the threads that the process pid and its descendants have now.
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
	ofAll, ofRealTime := cpus, cpus
	for _, t := range threads {
		if len(cpus.Without(t.CPUs)) == 0 {
			continue
		}
		ofAll = ofAll.Without(t.CPUs)
		if t.Priority > 0 {
			ofRealTime = ofRealTime.Without(t.CPUs)
		}
	}
	for _, spare := range []rt.CPUSet{ofAll, ofRealTime} {
		if len(spare) > 0 {
			return spare
		}
	}
	return cpus
}
