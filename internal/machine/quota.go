package machine

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/takt/takt/rt"
)

// A QuotaMonitor monitors how long a process's cgroups have been throttled for exceeding their CPU quota. A nil *QuotaMonitor stands
// for a process without a quota, and reports no throttling.
type QuotaMonitor struct {
	root     Root
	cgroups  []string         // the directories of the process's cgroup and its ancestors
	readings [64]quotaReading // the latest readings, oldest first
}

type quotaReading struct {
	at        rt.Time       // the monotonic time of the reading
	throttled time.Duration // the total time throttled until then, summed over the cgroups
}

// MonitorQuota starts to monitor the cgroups of this process. It returns nil if they have no quota.
func (r Root) MonitorQuota() *QuotaMonitor { return r.monitorQuota(r.cgroups()) }

// MonitorQuotaOf is MonitorQuota for the thread tid, of any process. earlier is a previous monitor, or nil. MonitorQuotaOf returns
// earlier itself if the thread is still in the cgroups that earlier monitors, or if the thread's cgroups cannot be read.
func (r Root) MonitorQuotaOf(tid int, earlier *QuotaMonitor) *QuotaMonitor {
	cgroups := r.cgroupsOf(strconv.Itoa(tid))
	if earlier != nil && (len(cgroups) == 0 || slices.Equal(cgroups, earlier.cgroups)) {
		return earlier
	}
	return r.monitorQuota(cgroups)
}

func (r Root) monitorQuota(cgroups []string) *QuotaMonitor {
	quota := r.tightestQuota(cgroups)
	if !quota.Known || quota.Value == (Quota{}) {
		return nil
	}
	m := &QuotaMonitor{root: r, cgroups: cgroups}
	m.Read()
	for i := range m.readings {
		m.readings[i] = m.readings[len(m.readings)-1]
	}
	return m
}

// Read takes a reading of cpu.stat. The kernel adds a throttled interval to that file only when the interval ends.
func (m *QuotaMonitor) Read() {
	if m == nil {
		return
	}
	var throttled time.Duration
	for _, dir := range m.cgroups {
		for line := range strings.Lines(m.root.text(dir + "cpu.stat")) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			switch key {
			case "throttled_usec": // cgroup v2
				throttled += time.Duration(max(parseCount(value), 0)) * time.Microsecond
			case "throttled_time": // cgroup v1
				throttled += time.Duration(max(parseCount(value), 0))
			}
		}
	}
	// A reading that shows no change replaces the newest reading, so that the array covers a long history.
	last := len(m.readings) - 1
	if m.readings[last].throttled != throttled || m.readings[last-1].throttled != throttled {
		copy(m.readings[:], m.readings[1:])
	}
	m.readings[last] = quotaReading{rt.Now(), throttled}
}

// ThrottledSince returns the total length of the throttled intervals that ended between the last reading at or before t and the
// newest reading.
func (m *QuotaMonitor) ThrottledSince(t rt.Time) time.Duration {
	if m == nil {
		return 0
	}
	before := m.readings[0]
	for _, reading := range m.readings {
		if reading.at <= t {
			before = reading
		}
	}
	return m.readings[len(m.readings)-1].throttled - before.throttled
}
