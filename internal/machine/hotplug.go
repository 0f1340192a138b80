package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// A HotplugMonitor tells whether a CPU has been offline, however briefly. The kernel removes a CPU's topology
// directory when it goes offline, and makes a new one when it returns (drivers/base/topology.c).
type HotplugMonitor struct {
	dir *os.File // held open, so that its inode number cannot change or be reused; nil if there is none
}

// MonitorHotplug starts to monitor cpu. Close the result after use.
func (r Root) MonitorHotplug(cpu int) HotplugMonitor {
	dir, _ := os.Open(r.Path(fmt.Sprintf("%scpu%d/topology", CPUDir, cpu)))
	return HotplugMonitor{dir}
}

// WentOffline reports whether the CPU is known to have gone offline since MonitorHotplug.
func (w HotplugMonitor) WentOffline() bool {
	before, err := w.dir.Stat()
	if err != nil {
		return false
	}
	now, err := os.Stat(w.dir.Name())
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return !os.SameFile(before, now)
}

// Close ends the monitoring.
func (w HotplugMonitor) Close() error {
	if w.dir == nil {
		return nil
	}
	return w.dir.Close()
}
