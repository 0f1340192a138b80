package trace

import (
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filters builds the perf filter expressions that choose which scheduler events the kernel writes to each ring. The filters only
// reduce the number of records: the reader checks each event again.
type filters struct {
	Options
	sameTIDs bool // this process is in the initial PID namespace, so its TIDs are the TIDs that tracepoints report
}

// switches returns the filter for sched_switch on g's CPU. With SkipIdleWakes, it drops switches from idle to the sampling thread.
func (f filters) switches(g *ring) string {
	if !f.SkipIdleWakes || !f.sameTIDs {
		return ""
	}
	return fmt.Sprintf("prev_pid != 0 || next_pid != %d", g.localTID)
}

// localWakes returns the filter for sched_wakeup on g's CPU, which keeps the wake-ups of that CPU's own sampling thread.
func (f filters) localWakes(g *ring) string {
	filter := fmt.Sprintf("pid == %d", g.localTID)
	if !f.sameTIDs {
		filter = f.byTargetCPU(g.cpu, g.cpu)
	}
	if f.SkipIdleWakes {
		return "common_pid != 0 && " + filter
	}
	return filter
}

// remoteWakes returns the filter that keeps the wake-ups which g's CPU makes of sampling threads on other CPUs. It matches a range of
// TIDs, which costs the same for any number of threads. The range is narrow, because the threads were started one after another.
func (f filters) remoteWakes(g *ring) string {
	filter := fmt.Sprintf("pid >= %d && pid <= %d", slices.Min(f.Threads), slices.Max(f.Threads))
	if !f.sameTIDs {
		filter = f.byTargetCPU(slices.Min(f.CPUs), slices.Max(f.CPUs))
	}
	return fmt.Sprintf("target_cpu != %d && %s", g.cpu, filter)
}

// byTargetCPU returns the filter for wake-ups to use when the TIDs of the sampling threads are not known. It matches any task that
// wakes on the CPUs first to last or, if the sampling threads are real-time, any real-time task.
func (f filters) byTargetCPU(first, last int) string {
	filter := fmt.Sprintf("target_cpu >= %d && target_cpu <= %d", first, last)
	if f.RealTime {
		return filter + " && prio < 100"
	}
	return filter
}

// setFilter makes the kernel drop the events of fd that do not match filter. If the kernel refuses, the ring only gets more records.
func setFilter(fd int, filter string) {
	if filter == "" {
		return
	}
	text := append([]byte(filter), 0)
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PERF_EVENT_IOC_SET_FILTER, uintptr(unsafe.Pointer(&text[0])))
}
