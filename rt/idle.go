package rt

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Idle gives access to the CPUs' idle states (C-states) through sysfs. The zero value uses this machine's /sys and /run.
type Idle struct {
	Root string // the directory that holds sys and run; "" means /
}

// An IdleState is one idle state of one CPU.
type IdleState struct {
	CPU, Index  int           // the CPU's number, and the N of the state's directory cpuidle/stateN
	Name        string        // the kernel's name for the state, such as "C6"
	ExitLatency time.Duration // how long the CPU takes to leave the state; negative if unknown
	Disabled    bool
	Entries     int64 // how many times the CPU has entered the state; negative if unknown
}

func (i Idle) path(name string) string { return filepath.Join(cmp.Or(i.Root, "/"), name) }

// file returns the path of the sysfs file name of the idle state index of cpu.
func (i Idle) file(cpu, index int, name string) string {
	return i.path(fmt.Sprintf("sys/devices/system/cpu/cpu%d/cpuidle/state%d/%s", cpu, index, name))
}

// States returns the idle states of cpu. It returns none if the kernel has no cpuidle driver.
func (i Idle) States(cpu int) (states []IdleState) {
	for index := 0; ; index++ {
		name, err := os.ReadFile(i.file(cpu, index, "name"))
		if err != nil {
			return states
		}
		number := func(name string) int64 {
			text, _ := os.ReadFile(i.file(cpu, index, name))
			if n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				return n
			}
			return -1
		}
		states = append(states, IdleState{
			CPU:         cpu,
			Index:       index,
			Name:        strings.TrimSpace(string(name)),
			ExitLatency: time.Duration(number("latency")) * time.Microsecond,
			Disabled:    number("disable") > 0,
			Entries:     number("usage"),
		})
	}
}

// Above reports whether the state's exit latency is above maxLatency, or is unknown.
func (s IdleState) Above(maxLatency time.Duration) bool {
	return s.ExitLatency > maxLatency || s.ExitLatency < 0
}
