package audit_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	. "github.com/takt/takt/cmd/jitter/internal/audit"
	"github.com/takt/takt/cmd/jitter/internal/report"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/testenv"
	"github.com/takt/takt/rt"
)

// tunedMachine passes every check that a fake tree can answer, for CPUs 2 and 3.
func tunedMachine() map[string]string {
	return map[string]string{
		"proc/sys/kernel/hostname":            "rig",
		"proc/sys/kernel/osrelease":           "6.12.0-rt",
		"proc/sys/kernel/version":             "#1 SMP PREEMPT_RT",
		"proc/sys/kernel/sched_rt_runtime_us": "-1",
		"proc/sys/kernel/sched_rt_period_us":  "1000000",
		"proc/cpuinfo":                        "model name: Chip 9\nmicrocode: 0x2b\nflags: fpu constant_tsc nonstop_tsc",
		"proc/cmdline":                        "rcu_nocbs=all",
		"proc/self/cgroup":                    "0::/a",
		"proc/self/status":                    "CapEff: 0000000000804000",
		"proc/irq/30/smp_affinity_list":       "0",
		"proc/irq/30/eth0/x":                  "",
		"dev/cpu_dma_latency":                 "",
		"sys/fs/cgroup/a/cpu.max":             "max 100000",
		"sys/class/dmi/id/sys_vendor":         "Acme",
		"sys/class/dmi/id/bios_version":       "1.2",

		machine.CPUDir + "online":                        "0-3",
		machine.CPUDir + "isolated":                      "1-3",
		machine.CPUDir + "nohz_full":                     "2-3",
		machine.CPUDir + "smt/active":                    "0",
		machine.CPUDir + "intel_pstate/no_turbo":         "1",
		machine.CPUDir + "cpu2/cpufreq/scaling_governor": "performance",
		machine.CPUDir + "cpu3/cpufreq/scaling_governor": "performance",
		machine.CPUDir + "cpu2/cpuidle/state0/name":      "C1 ACPI",
		machine.CPUDir + "cpu2/cpuidle/state0/latency":   "10",
		machine.CPUDir + "cpu2/cpuidle/state0/disable":   "0",

		clocksourceFile: "tsc",
	}
}

const clocksourceFile = "sys/devices/system/clocksource/clocksource0/current_clocksource"

// untunedMachine fails every such check.
func untunedMachine() map[string]string {
	files := tunedMachine()
	delete(files, "dev/cpu_dma_latency")
	maps.Copy(files, testenv.IdleFiles(2, 3))
	maps.Copy(files, map[string]string{
		"proc/sys/kernel/version":             "#1 SMP PREEMPT",
		"proc/sys/kernel/sched_rt_runtime_us": "950000",
		"proc/cpuinfo":                        "model name: Chip 9\nflags: hypervisor constant_tsc",
		"proc/cmdline":                        "ro",
		"proc/irq/30/smp_affinity_list":       "0-3",
		"sys/fs/cgroup/a/cpu.max":             "50000 100000",
		"sys/fs/cgroup/a/cpu.rt_runtime_us":   "0",

		machine.CPUDir + "isolated":                      "3",
		machine.CPUDir + "nohz_full":                     "(null)",
		machine.CPUDir + "smt/active":                    "1",
		machine.CPUDir + "intel_pstate/no_turbo":         "0",
		machine.CPUDir + "cpu3/cpufreq/scaling_governor": "powersave",

		clocksourceFile: "hpet",
	})
	return files
}

// sparseMachine has few of the files, and a governor for only one CPU.
func sparseMachine() map[string]string {
	return map[string]string{
		"proc/self/cgroup":                  "0::/",
		"proc/self/status":                  "CapEff: 0",
		"sys/fs/cgroup/cpu.rt_runtime_us":   "950000",
		machine.CPUDir + "online":           "2-3",
		machine.CPUDir + "cpuidle/current_driver":        "none",
		machine.CPUDir + "cpu2/cpufreq/scaling_governor": "userspace",
	}
}

var machines = map[string]map[string]string{"tuned": tunedMachine(), "untuned": untunedMachine(), "sparse": sparseMachine(), "empty": nil}

func TestGolden(t *testing.T) {
	for name, files := range machines {
		cpus := rt.CPUSet{2, 3}
		facts := machine.Root(testenv.Tree(t, files)).Facts(cpus)
		facts["arch"] = "amd64"
		findings := Findings(facts, cpus)
		var text strings.Builder
		testenv.Check(t, report.Audit(&text, facts, cpus.String(), findings))
		testenv.Golden(t, name+".txt", text.String())
		testenv.Golden(t, name+".json", string(testenv.Must(json.MarshalIndent(map[string]any{"cpus": cpus.String(), "machine": facts, "findings": findings}, "", " "))))
	}
}
