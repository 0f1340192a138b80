package machine

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/takt/takt/rt"
)

func TestBootOptionsAreReadAsTheKernelReadsThem(t *testing.T) {
	for _, c := range []struct{ release, cmdline, key, want string }{
		{"6.1", "rcu_nocbs=1-N", "rcu_nocbs", "1-7"},
		{"6.1", "rcu_nocbs=all:1/2", "rcu_nocbs", "0,2,4,6"},
		{"6.1", "rcu_nocbs=1-7:1/0", "rcu_nocbs", Unknown},
		{"6.1", "preempt=none", "preemption", "none"},
		{"6.1", "preempt=lazy", "preemption", Unknown},
		{"7.0", "preempt=none", "preemption", Unknown},
		{"7.0", "preempt=full", "preemption", "full"},
	} {
		got := fakeRoot(t, map[string]string{
			"proc/sys/kernel/version":   "#1 SMP PREEMPT_DYNAMIC",
			"proc/sys/kernel/osrelease": c.release,
			"proc/cmdline":              c.cmdline,
			CPUDir + "possible":         "0-7",
		}).Inspect(nil).Map()[c.key]
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestRealTimeBudgetUnderCgroupV2(t *testing.T) {
	for _, c := range []struct{ group, runtime, want string }{
		{"/a", "950000", "0s"},
		{"/", "950000", "unlimited"},
		{"/a", "-1", "unlimited"},
	} {
		got := fakeRoot(t, map[string]string{
			"boot/config-":             "CONFIG_RT_GROUP_SCHED=y",
			"proc/self/cgroup":         "0::" + c.group,
			cgroupDir + "a/cpu.weight": "100",
			RTRuntimeFile:              c.runtime,
		}).Inspect(nil).Map()["cgroup_rt"]
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestMasksReadBack(t *testing.T) {
	got := Mask(rt.CPUSet{0, 33})
	if got != "2,00000001" {
		t.Errorf("CPUs 0 and 33 are %s", got)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		cpus := rt.CPUSet(random.Perm(200)[:1+random.IntN(20)]).Without(nil)
		if !slices.Equal(parseMask(Mask(cpus)), cpus) {
			t.Errorf("%v became %s", cpus, Mask(cpus))
		}
	}
}
