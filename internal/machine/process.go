package machine

import (
	"strconv"
	"strings"

	"github.com/takt/takt/internal/sched"
	"github.com/takt/takt/rt"
)

// The numbers of fields in /proc/PID/stat, as in proc_pid_stat(5). minorField and majorField count page faults.
const (
	parentField, minorField, majorField = 4, 10, 12
	threadsField, startField            = 20, 22
	priorityField, policyField          = 40, 41
)

// A Process identifies a process, of any user.
type Process struct {
	PID     int
	Started int64 // the start time in clock ticks since boot, which tells the process from a later one with the same PID
	Exited  bool  // the process is a zombie: its parent has not yet waited for it
}

// Process returns the process to which the thread tid belongs. ok is false if the thread cannot be read.
func (r Root) Process(tid int) (p Process, ok bool) {
	dir := "proc/" + strconv.Itoa(tid)
	stat, ok := ParseStat(r.text(dir+"/stat"), startField)
	if !ok {
		return Process{}, false
	}
	// The first thread is a zombie as soon as it exits, even if others go on.
	exited := stat.State == 'Z' && stat.Field(threadsField) <= 1
	return Process{PID: int(parseCount(r.Field(dir+"/status", "Tgid"))), Started: stat.Field(startField), Exited: exited}, true
}

// Descendants returns the children of pid, their children, and so on. It reads a file for every process.
func (r Root) Descendants(pid int) []int {
	children := map[int][]int{}
	for _, name := range r.dirNames("proc") {
		if parseCount(name) < 0 {
			continue
		}
		stat, ok := ParseStat(r.text("proc/"+name+"/stat"), parentField)
		if ok {
			parent := int(stat.Field(parentField))
			children[parent] = append(children[parent], stat.ID)
		}
	}
	pids := []int{pid}
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
		delete(children, pids[i])
	}
	return pids[1:]
}

// ThreadsOf returns the IDs of the threads of the process pid.
func (r Root) ThreadsOf(pid int) (tids []int) {
	for _, name := range r.dirNames("proc/" + strconv.Itoa(pid) + "/task") {
		tids = append(tids, int(parseCount(name)))
	}
	return tids
}

// ShiftsTime reports whether this process is in a time namespace that moves its clocks.
func (r Root) ShiftsTime() bool {
	return strings.ContainsAny(r.text("proc/self/timens_offsets"), "123456789")
}

// A Thread holds the settings and counters of a thread, of any process.
type Thread struct {
	Name                     string
	Policy                   rt.Policy
	Priority                 int
	CPUs                     rt.CPUSet // the CPUs on which the thread may run
	Awake                    bool      // the thread is running or runnable
	LocksMemory              bool      // the thread's process has locked some memory, for example with mlockall
	MinorFaults, MajorFaults int64
}

// Thread reads the settings and counters of the thread tid, without interrupting it. ok is false if they cannot be read.
func (r Root) Thread(tid int) (t Thread, ok bool) {
	dir := "proc/" + strconv.Itoa(tid) + "/task/" + strconv.Itoa(tid)
	stat, ok := ParseStat(r.text(dir+"/stat"), policyField)
	if !ok {
		return Thread{}, false
	}
	status := r.text(dir + "/status")
	t = Thread{
		Name:        stat.Name,
		Policy:      rt.Policy(sched.PolicyName(uint32(stat.Field(policyField)))),
		Priority:    int(stat.Field(priorityField)),
		CPUs:        cpuSet(fieldOf(status, "Cpus_allowed_list")),
		Awake:       stat.State == 'R',
		LocksMemory: strings.ContainsAny(fieldOf(status, "VmLck"), "123456789"),
		MinorFaults: stat.Field(minorField),
		MajorFaults: stat.Field(majorField),
	}
	return t, len(t.CPUs) > 0
}
