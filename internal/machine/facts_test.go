package machine

import (
	"maps"
	"reflect"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
)

func tunedFiles() map[string]string {
	files := map[string]string{
		"proc/sys/kernel/version":             "#1 SMP PREEMPT_RT Debian 6.12",
		"proc/sys/kernel/sched_rt_runtime_us": "-1",
		"proc/sys/kernel/sched_rt_period_us":  "1000000",
		"proc/cpuinfo": "model name\t: Chip: 9\nmicrocode\t: 0x2b\n" +
			"flags\t: fpu constant_tsc nonstop_tsc\n\nmodel name\t: other",
		"proc/cmdline":                           "ro rcu_nocbs=1 -- rcu_nocbs=0",
		"proc/self/cgroup":                       "0::/a/b",
		"proc/self/status":                       "CapEff:\t0000000000800000",
		"proc/self/limits":                       "Max locked memory         unlimited            unlimited            bytes",
		"proc/irq/9/smp_affinity_list":           "0-3",
		"proc/irq/9/effective_affinity_list":     "0",
		"proc/irq/9/acpi/x":                      "",
		"proc/irq/30/smp_affinity_list":          "2",
		"proc/irq/30/eth0/x":                     "",
		"proc/irq/7/smp_affinity_list":           "0-3",
		"sys/fs/cgroup/a/cpu.max":                "50000 100000",
		"sys/fs/cgroup/a/b/cpu.max":              "max 100000",
		"sys/class/dmi/id/sys_vendor":            "Acme",
		"sys/class/dmi/id/product_name":          "Box",
		"sys/class/dmi/id/bios_version":          "1.2",
		CPUDir + "online":                        "0-3",
		CPUDir + "isolated":                      "",
		CPUDir + "nohz_full":                     "2-3",
		CPUDir + "smt/active":                    "1",
		CPUDir + "intel_pstate/no_turbo":         "1",
		CPUDir + "cpu2/cpufreq/scaling_governor": "powersave",
		CPUDir + "cpu3/cpufreq/scaling_governor": "performance",
	}
	maps.Copy(files, testenv.IdleFiles(2, 3))
	return files
}

func TestFacts(t *testing.T) {
	got := fakeRoot(t, tunedFiles()).Inspect(rt.CPUSet{2, 3}).Map()
	for key, want := range map[string]string{
		"preemption":     "rt",
		"rt_throttling":  "off",
		"cpu":            "Chip: 9",
		"microcode":      "0x2b",
		"tsc_flags":      "constant_tsc nonstop_tsc",
		"virtualisation": None,
		"rcu_nocbs":      "1-3",
		"nohz_full":      "2-3",
		"isolated":       None,
		"irqs":           "1 of 2",
		"cgroup_cpu":     "50ms in 100ms",
		"cgroup_rt":      "unlimited",
		"model":          "Acme Box",
		"bios":           "1.2",
		"smt":            "on",
		"turbo":          "off",
		"governor":       "performance powersave",
		"idle_states":    "POLL 0s, C1 2µs, C6 133µs",
		"privileges":     "priority memlock",
	} {
		if got[key] != want {
			t.Errorf("%s is %q, want %q", key, got[key], want)
		}
	}
}

func TestSavedFactsReadBack(t *testing.T) {
	for _, root := range []Root{fakeRoot(t, tunedFiles()), fakeRoot(t, nil), Host} {
		saved := root.Inspect(nil).Map()
		if len(saved) != reflect.TypeFor[Facts]().NumField() {
			t.Errorf("some fact has no key: %v", saved)
		}
		again := ParseFacts(saved).Map()
		if !maps.Equal(again, saved) {
			t.Errorf("saved %v\nread %v", saved, again)
		}
	}
	malformed := ParseFacts(map[string]string{"smt": "maybe", "irqs": "0 of", "idle_states": "C1 soon", "cgroup_cpu": "half", "isolated": "x"})
	if !reflect.DeepEqual(malformed, Facts{}) {
		t.Errorf("malformed text gave %v", malformed)
	}
}

func TestMissingOrMalformedFilesAreUnknown(t *testing.T) {
	malformed := tunedFiles()
	for name := range malformed {
		malformed[name] = "\x00?? -"
	}
	for key, value := range fakeRoot(t, nil).Inspect(nil).Map() {
		if value != Unknown && key != "arch" {
			t.Errorf("with no files, %s is %q", key, value)
		}
	}
	root := fakeRoot(t, malformed)
	facts := root.Inspect(rt.CPUSet{2}).Map()
	for _, key := range []string{
		"preemption", "rt_throttling", "isolated", "nohz_full", "irqs", "cgroup_cpu",
		"smt", "turbo", "idle_states", "privileges", "virtualisation",
	} {
		if facts[key] != Unknown {
			t.Errorf("with malformed files, %s is %q", key, facts[key])
		}
	}
}

func TestPreemptionOfADynamicKernel(t *testing.T) {
	files := map[string]string{"proc/sys/kernel/version": "#1 SMP PREEMPT_DYNAMIC", "proc/sys/kernel/osrelease": "6.1"}
	for _, next := range [][3]string{
		{"proc/cmdline", "ro", Unknown}, {"boot/config-6.1", "CONFIG_PREEMPT_VOLUNTARY=y\nCONFIG_PREEMPT_DYNAMIC=y", "voluntary"},
		{"proc/cmdline", "preempt=full", "full"}, {"sys/kernel/debug/sched/preempt", "(none) voluntary full", "none"},
	} {
		files[next[0]] = next[1]
		got := fakeRoot(t, files).Inspect(nil).Map()["preemption"]
		if got != next[2] {
			t.Errorf("with %s: %q", next[0], got)
		}
	}
}
