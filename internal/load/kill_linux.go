package load

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"
)

// A process is the start of its /proc/PID/stat.
type process struct{ parent, group, session int }

// killAll kills the processes that match, until none is left alive or five seconds are over.
func killAll(match func(process) bool) {
	for end, found := time.Now().Add(5*time.Second), true; found && time.Now().Before(end); {
		found = false
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil {
				continue
			}
			stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
			var p process
			var state string
			_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &p.parent, &p.group, &p.session)
			if err == nil && state != "Z" && match(p) {
				found = syscall.Kill(pid, syscall.SIGKILL) == nil || found
			}
		}
		if found {
			time.Sleep(2 * time.Millisecond)
		}
	}
}
