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
	// dir is the CPU's topology directory, or nil if it could not be opened. It is held open so that its inode number cannot change
	// or be reused.
	dir *os.File
}

// MonitorHotplug starts to monitor cpu. Close the result after use.
func (r Root) MonitorHotplug(cpu int) HotplugMonitor {
	dir, _ := os.Open(r.Path(fmt.Sprintf("%scpu%d/topology", CPUDir, cpu)))
	return HotplugMonitor{dir}
}

// WentOffline reports whether the CPU is known to have gone offline since MonitorHotplug.
func (m HotplugMonitor) WentOffline() bool {
	before, err := m.dir.Stat()
	if err != nil {
		return false
	}
	now, err := os.Stat(m.dir.Name())
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return !os.SameFile(before, now)
}

// Close ends the monitoring.
func (m HotplugMonitor) Close() error {
	if m.dir == nil {
		return nil
	}
	return m.dir.Close()
}
