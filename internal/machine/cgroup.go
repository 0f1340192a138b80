package machine

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// cgroups returns the directories of the process's CPU cgroup and of its ancestors, the innermost first. It leaves out directories that
// are not visible, as happens in a container.
func (r Root) cgroups() []string { return r.cgroupsOf("self") }

// cgroupsOf is like cgroups, for any task. task is the name of its directory in /proc: a thread ID, or "self".
func (r Root) cgroupsOf(task string) (dirs []string) {
	mount, group := "", ""
	for line := range strings.Lines(r.text("proc/" + task + "/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3) // hierarchy, controllers, path
		switch {
		case len(fields) < 3:
		case slices.Contains(strings.Split(fields[1], ","), "cpu"):
			mount, group = "sys/fs/cgroup/cpu", fields[2]
		case fields[0] == "0" && mount == "":
			mount, group = "sys/fs/cgroup", fields[2]
		}
	}
	for group = path.Clean("/" + group); mount != ""; group = path.Dir(group) {
		if len(r.dirNames(mount+group)) > 0 {
			dirs = append(dirs, mount+group+"/")
		}
		if group == "/" {
			break
		}
	}
	return dirs
}

// cgroupQuota returns the tightest quota on the process's CPU time.
func (r Root) cgroupQuota() Fact[Quota] { return r.tightestQuota(r.cgroups()) }

// tightestQuota returns the quota that allows the smallest fraction of a CPU, among the cgroup directories cgroups.
func (r Root) tightestQuota(cgroups []string) (tightest Fact[Quota]) {
	for _, dir := range cgroups {
		// Version 2 has both numbers in one file, and version 1 has a file for each.
		fields := strings.Fields(r.joinedText(dir+"cpu.max", dir+"cpu.cfs_quota_us", dir+"cpu.cfs_period_us"))
		tightest.Known = true
		if len(fields) == 0 || fields[0] == "max" || fields[0] == "-1" {
			continue
		}
		if len(fields) != 2 || parseCount(fields[0]) <= 0 || parseCount(fields[1]) <= 0 {
			return Fact[Quota]{}
		}
		quota := Quota{Runtime: parseMicroseconds(fields[0]), Period: parseMicroseconds(fields[1])}
		if !tightest.Value.Limited() || quota.share() < tightest.Value.share() {
			tightest.Value = quota
		}
	}
	return tightest
}

// rtBudget returns the cgroup's real-time runtime, which only some kernels limit. config is the kernel's configuration.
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
	case parseCount(text) < 0:
		return Fact[RTBudget]{}
	}
	return known(RTBudget{Runtime: parseMicroseconds(text), Limited: true})
}

// deniesRealTime reports whether the process is in a version 2 cgroup that has no real-time budget. dirs are the directories of that
// cgroup and its ancestors. With RT_GROUP_SCHED, every group under the cpu controller starts with a budget of zero, and version 2 has no
// file to raise the budget. The kernel enforces the budget unless RT throttling is off (kernel/sched/syscalls.c).
func (r Root) deniesRealTime(config string, dirs []string) bool {
	enabled := !hasOption(config, "RT_GROUP_SCHED_DEFAULT_DISABLED")
	if choice, err := strconv.ParseBool(r.bootOption("rt_group_sched")); err == nil {
		enabled = choice
	}
	if !enabled || !hasOption(config, "RT_GROUP_SCHED") || r.text(RTRuntimeFile) == "-1" {
		return false
	}
	return slices.ContainsFunc(dirs, func(dir string) bool { return r.exists(dir + "cpu.weight") }) // the root has no cpu.weight
}

// builtRTGroups returns whether the kernel has RT_GROUP_SCHED. With cgroup v1 the cgroup's files tell, and config is not needed.
func (r Root) builtRTGroups(config string) Fact[Switch] {
	if r.exists(cgroupDir + "cpu/cpu.shares") {
		return known(Switch(r.exists(cgroupDir + "cpu/cpu.rt_runtime_us")))
	}
	return optionFact(config, "RT_GROUP_SCHED")
}
