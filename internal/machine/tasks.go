package machine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/takt/takt/rt"
)

// A Task is a thread with a real-time policy.
type Task struct {
	ID       int64
	Name     string
	Priority int64 // 0 under SCHED_DEADLINE
	Allowed  rt.CPUSet
}

// RealTimeTasks returns the real-time threads of other programs, without the kernel's own. It reads a file for every thread,
// which is too slow for the start of a run. It also reports whether it could see other users' processes.
func (r Root) RealTimeTasks() (tasks []Task, complete bool) {
	self := r.Field("proc/self/status", "Tgid")
	for _, pid := range r.entries("proc") {
		if number(pid) < 0 || pid == self {
			continue
		}
		for _, tid := range r.entries("proc/" + pid + "/task") {
			dir := "proc/" + pid + "/task/" + tid
			task, realTime := parseTask(r.text(dir + "/stat"))
			if realTime {
				task.ID = number(tid)
				task.Allowed = rt.CPUSet(parseCPUs(r.Field(dir+"/status", "Cpus_allowed_list")))
				tasks = append(tasks, task)
			}
		}
	}
	slices.SortFunc(tasks, func(a, b Task) int { return cmp.Compare(a.ID, b.ID) })
	// Process 2 is kthreadd, which a container and hidepid both hide.
	return tasks, strings.Contains(r.text("proc/2/stat"), "(kthreadd)")
}

func parseTask(stat string) (task Task, realTime bool) {
	const (
		// The fields' numbers in proc_pid_stat(5). The first after the name is the third.
		firstField, flagsField, priorityField, policyField = 3, 9, 40, 41

		kernelThread               = 0x00200000 // PF_KTHREAD
		fifo, roundRobin, deadline = 1, 2, 6
	)
	start, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')') // a name may hold either
	fields := strings.Fields(stat[end+1:])
	if start < 0 || end < start || len(fields) <= policyField-firstField {
		return Task{}, false
	}
	field := func(n int) int64 { return number(fields[n-firstField]) }
	realTime = slices.Contains([]int64{fifo, roundRobin, deadline}, field(policyField))
	return Task{Name: stat[start+1 : end], Priority: field(priorityField)}, realTime && field(flagsField)&kernelThread == 0
}
