package audit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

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
		"proc/self/cgroup":                               "0::/",
		"proc/self/status":                               "CapEff: 0",
		"sys/fs/cgroup/cpu.rt_runtime_us":                "950000",
		machine.CPUDir + "online":                        "2-3",
		machine.CPUDir + "cpuidle/current_driver":        "none",
		machine.CPUDir + "cpu2/cpufreq/scaling_governor": "userspace",
	}
}

var machines = map[string]map[string]string{"tuned": tunedMachine(), "untuned": untunedMachine(), "sparse": sparseMachine(), "empty": nil}

var realTimeCPUs = rt.CPUSet{2, 3}

func inspect(t *testing.T, name string) machine.Facts {
	facts := machine.Root(testenv.Tree(t, machines[name])).Inspect(realTimeCPUs)
	facts.Arch.Value = "amd64"
	return facts
}

func TestGolden(t *testing.T) {
	for name := range machines {
		report := New(inspect(t, name), realTimeCPUs)
		var text strings.Builder
		testenv.Check(t, report.WriteText(&text))
		testenv.Golden(t, name+".txt", text.String())
		testenv.Golden(t, name+".json", string(testenv.Must(json.MarshalIndent(report, "", " "))))
	}
}

func TestEveryCheckCanPassWarnAndNotKnow(t *testing.T) {
	tuned, untuned := inspect(t, "tuned"), inspect(t, "untuned")
	// No file holds the timer's resolution.
	tuned.TimerResolution = machine.Fact[time.Duration]{Value: time.Nanosecond, Known: true}
	untuned.TimerResolution = machine.Fact[time.Duration]{Value: 4 * time.Millisecond, Known: true}
	for want, facts := range map[Status]machine.Facts{OK: tuned, Warn: untuned, Unknown: inspect(t, "empty")} {
		for _, f := range Findings(facts, realTimeCPUs) {
			if f.Status != want || strings.Contains(f.Fix, "{") {
				t.Errorf("want %s: %+v", want, f)
			}
		}
	}
}

func TestSavedFactsGiveTheSameFindings(t *testing.T) {
	for name := range machines {
		facts := inspect(t, name)
		got := Findings(machine.ParseFacts(facts.Map()), realTimeCPUs)
		if !slices.Equal(got, Findings(facts, realTimeCPUs)) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
