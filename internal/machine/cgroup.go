package machine

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/internal/units"
)

// cgroups returns the directories of the process's CPU cgroup and of those above it,
// the innermost first. In a container some do not exist.
func (r Root) cgroups() (dirs []string) {
	mount, group := "", ""
	for line := range strings.Lines(r.text("proc/self/cgroup")) {
		switch f := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(f) < 3:
		case slices.Contains(strings.Split(f[1], ","), "cpu"):
			mount, group = "sys/fs/cgroup/cpu", f[2]
		case f[0] == "0" && mount == "":
			mount, group = "sys/fs/cgroup", f[2]
		}
	}
	for group = path.Clean("/" + group); mount != ""; group = path.Dir(group) {
		if len(r.entries(mount+group)) > 0 {
			dirs = append(dirs, mount+group+"/")
		}
		if group == "/" {
			break
		}
	}
	return dirs
}

// cpuQuota returns the tightest limit on the process's CPU time.
func (r Root) cpuQuota() (tightest string) {
	least := 0.0
	for _, dir := range r.cgroups() {
		f := strings.Fields(r.text(dir+"cpu.max") + r.text(dir+"cpu.cfs_quota_us") + " " + r.text(dir+"cpu.cfs_period_us"))
		switch {
		case len(f) == 0 || f[0] == "max" || f[0] == "-1":
			if tightest == "" {
				tightest = None
			}
		case len(f) != 2 || number(f[0]) <= 0 || number(f[1]) <= 0:
			return ""
		default:
			quota, period := time.Duration(number(f[0]))*time.Microsecond, time.Duration(number(f[1]))*time.Microsecond
			if share := float64(quota) / float64(period); least == 0 || share < least {
				least, tightest = share, units.Exact(quota)+" in "+units.Exact(period)
			}
		}
	}
	return tightest
}

// rtBudget returns the cgroup's real-time runtime, which only some kernels limit.
func (r Root) rtBudget() string {
	dirs := r.cgroups()
	if len(dirs) == 0 {
		return ""
	}
	text, limited := r.Text(dirs[0] + "cpu.rt_runtime_us")
	switch {
	case !limited || text == "-1":
		return "unlimited"
	case number(text) < 0:
		return ""
	}
	return units.Exact(time.Duration(number(text)) * time.Microsecond)
}

// throttlings counts the periods in which those cgroups ran out of quota.
func (r Root) throttlings(dirs []string) (n int64) {
	for _, dir := range dirs {
		_, rest, _ := strings.Cut(r.text(dir+"cpu.stat"), "nr_throttled ")
		count, _, _ := strings.Cut(rest, "\n")
		n += max(number(count), 0)
	}
	return n
}
