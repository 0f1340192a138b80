package machine

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// cgroups returns the directories of the process's CPU cgroup and of those above it,
// the innermost first. In a container some do not exist.
func (r Root) cgroups() []string { return r.cgroupsOf("self") }

// cgroupsOf is cgroups for the task that has this directory in /proc.
func (r Root) cgroupsOf(task string) (dirs []string) {
	mount, group := "", ""
	for line := range strings.Lines(r.text("proc/" + task + "/cgroup")) {
		f := strings.SplitN(strings.TrimSpace(line), ":", 3) // hierarchy, controllers, path
		switch {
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

// cgroupQuota returns the tightest limit on the process's CPU time.
func (r Root) cgroupQuota() Fact[Quota] { return r.tightestQuota(r.cgroups()) }

func (r Root) tightestQuota(cgroups []string) (tightest Fact[Quota]) {
	for _, dir := range cgroups {
		// Version 2 has both numbers in one file, and version 1 has a file for each.
		f := strings.Fields(r.joined(dir+"cpu.max", dir+"cpu.cfs_quota_us", dir+"cpu.cfs_period_us"))
		tightest.Known = true
		if len(f) == 0 || f[0] == "max" || f[0] == "-1" {
			continue
		}
		if len(f) != 2 || number(f[0]) <= 0 || number(f[1]) <= 0 {
			return Fact[Quota]{}
		}
		quota := Quota{Runtime: microseconds(f[0]), Period: microseconds(f[1])}
		if !tightest.Value.Limited() || quota.share() < tightest.Value.share() {
			tightest.Value = quota
		}
	}
	return tightest
}

// rtBudget returns the cgroup's real-time runtime, which only some kernels limit.
func (r Root) rtBudget(config string) Fact[RTBudget] {
	dirs := r.cgroups()
	if len(dirs) == 0 {
		return Fact[RTBudget]{}
	}
	text, limited := r.Text(dirs[0] + "cpu.rt_runtime_us")
	switch {
	case !limited && r.deniesRealTime(config, dirs):
		return known(RTBudget{Limited: true})
	case !limited || text == "-1":
		return known(RTBudget{})
	case number(text) < 0:
		return Fact[RTBudget]{}
	}
	return known(RTBudget{Runtime: microseconds(text), Limited: true})
}

// deniesRealTime reports whether a version 2 cgroup has no real-time budget. With RT_GROUP_SCHED, every group
// under the cpu controller starts with none, and version 2 has no file to give it one. The kernel
// enforces that unless throttling is off (kernel/sched/syscalls.c).
func (r Root) deniesRealTime(config string, dirs []string) bool {
	enabled := !configured(config, "RT_GROUP_SCHED_DEFAULT_DISABLED")
	if choice, err := strconv.ParseBool(r.bootOption("rt_group_sched")); err == nil {
		enabled = choice
	}
	if !enabled || !configured(config, "RT_GROUP_SCHED") || r.text(RTRuntimeFile) == "-1" {
		return false
	}
	return slices.ContainsFunc(dirs, func(dir string) bool { return r.exists(dir + "cpu.weight") }) // the root group has none
}

// builtRTGroups tells whether the kernel has RT_GROUP_SCHED. Version 1 of cgroups shows that without the configuration.
func (r Root) builtRTGroups(config string) Fact[Switch] {
	if r.exists(cgroupDir + "cpu/cpu.shares") {
		return known(Switch(r.exists(cgroupDir + "cpu/cpu.rt_runtime_us")))
	}
	return built(config, "RT_GROUP_SCHED")
}
