package machine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/takt/takt/rt"
)

// A Task is a thread with a real-time policy.
type Task struct {
	ID       int64 // the thread ID
	Name     string
	Priority int64     // the real-time priority; 0 under SCHED_DEADLINE
	Allowed  rt.CPUSet // the CPUs on which the thread may run
}

// RealTimeTasks returns the real-time threads of other programs, without the kernel's own. It reads a file for every thread, which is too
// slow for the start of a run. complete reports whether other users' processes were visible.
func (r Root) RealTimeTasks() (tasks []Task, complete bool) {
	self := r.Field("proc/self/status", "Tgid")
	for _, pid := range r.dirNames("proc") {
		if parseCount(pid) < 0 || pid == self {
			continue
		}
		for _, tid := range r.dirNames("proc/" + pid + "/task") {
			dir := "proc/" + pid + "/task/" + tid
			task, realTime := parseTask(r.text(dir + "/stat"))
			if realTime {
				task.ID = parseCount(tid)
				task.Allowed = cpuSet(r.Field(dir+"/status", "Cpus_allowed_list"))
				tasks = append(tasks, task)
			}
		}
	}
	slices.SortFunc(tasks, func(a, b Task) int { return cmp.Compare(a.ID, b.ID) })
	// Process 2 is kthreadd, which a container and hidepid both hide.
	return tasks, strings.Contains(r.text("proc/2/stat"), "(kthreadd)")
}

// parseTask parses the Name and Priority in text, a thread's stat file. realTime reports whether the thread has a real-time policy
// and is not a kernel thread.
func parseTask(text string) (task Task, realTime bool) {
	const (
		flagsField = 9

		kernelThread               = 0x00200000 // PF_KTHREAD
		fifo, roundRobin, deadline = 1, 2, 6
	)
	stat, ok := ParseStat(text, policyField)
	if !ok {
		return Task{}, false
	}
	realTime = slices.Contains([]int64{fifo, roundRobin, deadline}, stat.Field(policyField))
	return Task{Name: stat.Name, Priority: stat.Field(priorityField)}, realTime && stat.Field(flagsField)&kernelThread == 0
}
