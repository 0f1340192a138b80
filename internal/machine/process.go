package machine

import (
	"strconv"
	"strings"

	"github.com/takt/takt/internal/sched"
	"github.com/takt/takt/rt"
)

// Fields of a stat file.
const (
	parentField, minorField, majorField = 4, 10, 12
	threadsField, startField            = 20, 22
	priorityField, policyField          = 40, 41
)

// A Process is one of any user's.
type Process struct {
	PID     int
	Started int64 // which tells it from a later one of the same number
	Exited  bool  // but its parent has not yet waited for it
}

// Process returns the process that has a thread of that number.
func (r Root) Process(tid int) (p Process, ok bool) {
	dir := "proc/" + strconv.Itoa(tid)
	stat, ok := ParseStat(r.text(dir+"/stat"), startField)
	if !ok {
		return Process{}, false
	}
	// The first thread is a zombie as soon as it exits, even if others go on.
	exited := stat.State == 'Z' && stat.Field(threadsField) <= 1
	return Process{PID: int(number(r.Field(dir+"/status", "Tgid"))), Started: stat.Field(startField), Exited: exited}, true
}

// Descendants returns a process's children, their children, and so on. It reads a file for every process.
func (r Root) Descendants(pid int) []int {
	children := map[int][]int{}
	for _, name := range r.entries("proc") {
		if number(name) < 0 {
			continue
		}
		stat, ok := ParseStat(r.text("proc/"+name+"/stat"), parentField)
		if ok {
			parent := int(stat.Field(parentField))
			children[parent] = append(children[parent], stat.ID)
		}
	}
	family := []int{pid}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i]]...)
		delete(children, family[i])
	}
	return family[1:]
}

// ShiftsTime reports whether this process is in a time namespace that moves its clocks.
func (r Root) ShiftsTime() bool {
	return strings.ContainsAny(r.text("proc/self/timens_offsets"), "123456789")
}

// A Thread is one of any process's.
type Thread struct {
	Name                     string
	Policy                   rt.Policy
	Priority                 int
	CPUs                     rt.CPUSet
	MinorFaults, MajorFaults int64
}

// Thread reads a thread's settings and counters. That does not interrupt it.
func (r Root) Thread(tid int) (t Thread, ok bool) {
	dir := "proc/" + strconv.Itoa(tid) + "/task/" + strconv.Itoa(tid)
	stat, ok := ParseStat(r.text(dir+"/stat"), policyField)
	if !ok {
		return Thread{}, false
	}
	t = Thread{
		Name:        stat.Name,
		Policy:      rt.Policy(sched.PolicyName(uint32(stat.Field(policyField)))),
		Priority:    int(stat.Field(priorityField)),
		CPUs:        cpuSet(r.Field(dir+"/status", "Cpus_allowed_list")),
		MinorFaults: stat.Field(minorField),
		MajorFaults: stat.Field(majorField),
	}
	return t, len(t.CPUs) > 0
}
