package machine

import (
	"strings"
	"time"
)

// A Task is a thread of any process.
type Task struct {
	Name     string
	PID      int
	CPU      int // where it last ran
	Priority int // real-time; 0 for an ordinary task, and 100 under SCHED_DEADLINE
	Ran      time.Duration
	Runs     int64 // how often it has been given a CPU
}

// Tasks returns, by thread id, the tasks that the process can see. If polite, it gives
// up the CPU after each: an ordinary sampler that fails to preempt it on waking would
// otherwise wait until the kernel's next tick.
func (r Root) Tasks(polite bool) map[int]Task {
	tasks := map[int]Task{}
	for _, pid := range r.entries("proc") {
		if number(pid) < 0 {
			continue
		}
		for _, tid := range r.entries("proc/" + pid + "/task") {
			dir := "proc/" + pid + "/task/" + tid
			// The name may hold anything, brackets too. The fields after it start at number 3.
			stat := r.text(dir + "/stat")
			from, to := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
			f := strings.Fields(stat[to+1:])
			sched := strings.Fields(r.text(dir + "/schedstat"))
			if polite {
				pause()
			}
			if from < 0 || to < from || len(f) <= 41-3 || len(sched) != 3 || number(sched[0]) < 0 {
				continue
			}
			t := Task{
				Name:     stat[from+1 : to],
				PID:      int(number(pid)),
				CPU:      int(number(f[39-3])),
				Priority: int(number(f[40-3])),
				Ran:      time.Duration(number(sched[0])),
				Runs:     number(sched[2]),
			}
			if f[41-3] == "6" {
				t.Priority = 100
			}
			tasks[int(number(tid))] = t
		}
	}
	return tasks
}
