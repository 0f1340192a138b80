package rt

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// affinity returns the CPUs on which thread tid may run. tid 0 is the calling thread.
func affinity(tid int) (CPUSet, error) {
	// The kernel refuses a mask with fewer bits than it has CPUs.
	for size := 1024; ; size *= 2 {
		mask := unix.NewCPUSet(size)
		err := unix.SchedGetaffinityDynamic(tid, mask)
		if err == nil {
			return maskCPUs(mask), nil
		}
		if !errors.Is(err, unix.EINVAL) || size > maxCPU {
			return nil, fmt.Errorf("read the CPU affinity: %w", err)
		}
	}
}

func setAffinity(tid int, cpus CPUSet) error {
	return unix.SchedSetaffinityDynamic(tid, cpuMask(cpus))
}

// cpuMask converts cpus to the kernel's bit mask. The empty set, [everyCPU], gives a mask with every bit set.
func cpuMask(cpus CPUSet) unix.CPUSetDynamic {
	if len(cpus) == 0 {
		mask := unix.NewCPUSet(maxCPU + 1)
		mask.Fill()
		return mask
	}
	mask := unix.NewCPUSet(slices.Max(cpus) + 1)
	for _, cpu := range cpus {
		mask.Set(cpu)
	}
	return mask
}

func maskCPUs(mask unix.CPUSetDynamic) (cpus CPUSet) {
	for cpu := range len(mask) * bits.UintSize {
		if mask.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// threadIDs lists the process's threads.
func threadIDs() ([]int, error) {
	entries, err := os.ReadDir("/proc/self/task")
	if err != nil {
		return nil, &SettingError{"the list of threads", err, "mount /proc"}
	}
	var tids []int
	for _, e := range entries {
		if tid, err := strconv.Atoi(e.Name()); err == nil {
			tids = append(tids, tid)
		}
	}
	return tids, nil
}
