package machine

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/takt/takt/rt"
)

// A QuotaMonitor monitors how long a process's cgroups have been throttled. It is nil for a process without a quota.
type QuotaMonitor struct {
	root     Root
	cgroups  []string
	readings [64]quotaReading // the newest last
}

type quotaReading struct {
	at        rt.Time
	throttled time.Duration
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
	w := &QuotaMonitor{root: r, cgroups: cgroups}
	w.Read()
	for i := range w.readings {
		w.readings[i] = w.readings[len(w.readings)-1]
	}
	return w
}

// Read takes a reading of cpu.stat. The kernel adds a throttled interval to that file only when the interval ends.
func (w *QuotaMonitor) Read() {
	if w == nil {
		return
	}
	var throttled time.Duration
	for _, dir := range w.cgroups {
		for line := range strings.Lines(w.root.text(dir + "cpu.stat")) {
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
	last := len(w.readings) - 1
	if w.readings[last].throttled != throttled || w.readings[last-1].throttled != throttled {
		copy(w.readings[:], w.readings[1:])
	}
	w.readings[last] = quotaReading{rt.Now(), throttled}
}

// ThrottledSince returns how much throttling has ended since the last reading before t.
func (w *QuotaMonitor) ThrottledSince(t rt.Time) time.Duration {
	if w == nil {
		return 0
	}
	before := w.readings[0]
	for _, reading := range w.readings {
		if reading.at <= t {
			before = reading
		}
	}
	return w.readings[len(w.readings)-1].throttled - before.throttled
}
