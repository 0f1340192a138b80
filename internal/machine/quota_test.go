package machine

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/takt/takt/rt"
)

// betweenReadings returns an instant that differs from those of the readings around it, even on a coarse clock.
func betweenReadings() rt.Time {
	now := rt.Now()
	for rt.Now() == now {
		time.Sleep(time.Microsecond)
	}
	return now
}

func TestQuotaWatchCountsThrottlingSinceAnInstant(t *testing.T) {
	versions := []struct {
		name, stat, format string
		unit               time.Duration
		files              map[string]string
	}{
		{"v2", "sys/fs/cgroup/job/cpu.stat", "nr_throttled 7\nthrottled_usec %d\n", time.Microsecond, map[string]string{
			"proc/self/cgroup":          "0::/job\n",
			"sys/fs/cgroup/job/cpu.max": "5000 100000\n",
		}},
		{"v1", "sys/fs/cgroup/cpu/job/cpu.stat", "nr_throttled 7\nthrottled_time %d\n", time.Nanosecond, map[string]string{
			"proc/self/cgroup":                        "3:cpu,cpuacct:/job\n",
			"sys/fs/cgroup/cpu/job/cpu.cfs_quota_us":  "5000\n",
			"sys/fs/cgroup/cpu/job/cpu.cfs_period_us": "100000\n",
		}},
	}
	for _, v := range versions {
		t.Run(v.name, func(t *testing.T) {
			root := fakeRoot(t, v.files)
			setTotal := func(total time.Duration) {
				text := fmt.Sprintf(v.format, int64(total/v.unit))
				if err := os.WriteFile(filepath.Join(string(root), v.stat), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			setTotal(time.Second) // before the monitoring began, so it never counts
			w := root.MonitorQuota()
			start := betweenReadings()
			setTotal(time.Second + 95*time.Millisecond)
			w.Read()
			middle := betweenReadings()
			setTotal(time.Second + 135*time.Millisecond)
			for range 2 * len(w.readings) { // readings without a change must not push out the others
				w.Read()
			}
			got := [3]time.Duration{w.ThrottledSince(start), w.ThrottledSince(middle), w.ThrottledSince(rt.Now())}
			want := [3]time.Duration{135 * time.Millisecond, 40 * time.Millisecond, 0}
			if got != want {
				t.Errorf("throttled since the start, the middle and now: got %v, want %v", got, want)
			}
		})
	}
}

func TestQuotaWatchWithoutAQuota(t *testing.T) {
	w := fakeRoot(t, map[string]string{
		"proc/self/cgroup":           "0::/job\n",
		"sys/fs/cgroup/job/cpu.max":  "max 100000\n",
		"sys/fs/cgroup/job/cpu.stat": "throttled_usec 5\n",
	}).MonitorQuota()
	w.Read()
	if w != nil || w.ThrottledSince(0) != 0 {
		t.Errorf("got the monitor %v, want none", w)
	}
}
