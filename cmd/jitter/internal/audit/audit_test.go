package audit

import (
	"strings"
	"testing"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

func TestEveryCheckCanPassWarnAndNotKnow(t *testing.T) {
	good, bad := map[string]string{"online": "0-3"}, map[string]string{"online": "0-3"}
	for fact, values := range map[string][2]string{
		"preemption": {"rt", "voluntary"}, "timer_resolution": {"1ns", "4ms"}, "clocksource": {"tsc", "hpet"}, "tsc_flags": {"constant_tsc nonstop_tsc", "constant_tsc"},
		"isolated": {"1-3", "3"}, "nohz_full": {"2-3", "none"}, "rcu_nocbs": {"0-3", "none"}, "irqs": {"0 of 20", "10 of 20"},
		"governor": {"performance", "performance powersave"}, "turbo": {"off", "on"}, "idle_states": {"POLL 0s, C1 2µs", "C1 2µs, C6 133µs"}, "smt": {"off", "on"},
		"rt_throttling": {"off", "950ms in 1s"}, "cgroup_cpu": {"none", "50ms in 100ms"}, "cgroup_rt": {"unlimited", "0s"},
		"virtualisation": {"none", "guest"}, "privileges": {"priority memlock cpu_dma_latency", "priority"},
	} {
		good[fact], bad[fact] = values[0], values[1]
	}
	for want, facts := range map[Status]map[string]string{OK: good, Warn: bad, Unknown: machine.Root(t.TempDir()).Facts(nil)} {
		for _, f := range Findings(facts, rt.CPUSet{2, 3}) {
			if f.Status != want || strings.Contains(f.Fix, "{") || (f.Topic == "isolated CPUs" && !strings.HasSuffix(f.Fix, ",2-3")) {
				t.Errorf("want %s: %+v", want, f)
			}
		}
	}
}
