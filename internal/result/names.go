package result

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxKernelName is how much of a thread's name the kernel keeps, in bytes.
const maxKernelName = 15

// NamesTask reports whether wanted, as a user typed it, stands for the task with the given name (comm) and tid.
// wanted may be the name, the tid, or both as name/tid.
func NamesTask(wanted, name string, tid int) bool {
	if name == wanted[:min(len(wanted), maxKernelName)] {
		return true
	}
	number := strconv.Itoa(tid)
	return tid != 0 && (wanted == number || wanted == name+"/"+number)
}

// AppliesTo reports whether l is a limit on t.
func AppliesTo(l Limit, t *Thread) bool {
	if l.thread == "" {
		return !t.Helper
	}
	return l.thread == t.Name || (t.Watched != nil && NamesTask(l.thread, t.Watched.Name, t.Watched.TID))
}

// CheckThreadNames returns an error if one of limits names a thread that is not among names, the threads of a run.
func CheckThreadNames(limits []Limit, names []string) error {
	for _, l := range limits {
		if l.thread != "" && !slices.Contains(names, l.thread) {
			return fmt.Errorf("the limit %s names no thread of this run, which has %.200s", l, strings.Join(names, ", "))
		}
	}
	return nil
}

// threadsFor returns in certain the threads that l applies to. It returns in possible the shared rows (see [Watched]) that may
// also include a thread that l names.
func (r *Result) threadsFor(l Limit) (certain, possible []*Thread) {
	names := []string{""} // the names of the shared rows to look for; "" is the row for threads of any name
	for i := range r.Threads {
		t := &r.Threads[i]
		if AppliesTo(l, t) {
			certain = append(certain, t)
		}
		if AppliesTo(l, t) && t.Watched != nil && l.thread != "" {
			names = append(names, t.Watched.Name)
		}
	}
	for i := range r.Threads {
		t := &r.Threads[i]
		if l.thread != "" && !AppliesTo(l, t) && t.Watched != nil && t.Watched.TID == 0 && slices.Contains(names, t.Watched.Name) {
			possible = append(possible, t)
		}
	}
	return certain, possible
}
