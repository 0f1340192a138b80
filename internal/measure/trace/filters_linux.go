package trace

import (
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filters builds the perf filter expressions that choose which of the scheduler's events each ring takes. The reader checks them again.
type filters struct {
	Options
	sameTIDs bool // this process is in the first PID namespace, so its TIDs are those of the tracepoints
}

func (f filters) switches(g *ring) string {
	if !f.SkipIdleWakes || !f.sameTIDs {
		return ""
	}
	return fmt.Sprintf("prev_pid != 0 || next_pid != %d", g.localTID)
}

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

// remoteWakes matches a range of TIDs, which costs the same for any number of threads. The threads were started one after another.
func (f filters) remoteWakes(g *ring) string {
	filter := fmt.Sprintf("pid >= %d && pid <= %d", slices.Min(f.Threads), slices.Max(f.Threads))
	if !f.sameTIDs {
		filter = f.byTargetCPU(slices.Min(f.CPUs), slices.Max(f.CPUs))
	}
	return fmt.Sprintf("target_cpu != %d && %s", g.cpu, filter)
}

// byTargetCPU is the filter for threads whose TIDs are not known. It matches the tasks that wake on the CPUs first to last, and only
// real-time ones if the threads are real-time.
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
