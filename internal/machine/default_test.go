package machine

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
)

func TestDefaultCPUs(t *testing.T) {
	for name, tt := range map[string]struct {
		isolcpus, partition, init string
		nohzFull                  string
		container                 bool
		inherited, allowed        string
		want, audited             string
	}{
		"nothing isolated":        {inherited: "0-7", allowed: "0-7", want: "0-7 without", audited: "1-7"},
		"taskset":                 {inherited: "2-3", allowed: "0-7", want: "2-3 without 0-1,4-7", audited: "3"},
		"isolcpus":                {isolcpus: "4-7", inherited: "0-3", allowed: "0-7", want: "4-7 without", audited: "4-7"},
		"a widened affinity":      {isolcpus: "4-7", init: "0-7", inherited: "0-7", allowed: "0-7", want: "4-7 without", audited: "4-7"},
		"taskset to housekeeping": {isolcpus: "4-7", init: "0-3", inherited: "1", allowed: "0-7", want: "1 without 4-7", audited: "1"},
		"taskset to isolated":     {isolcpus: "4-7", inherited: "5-6", allowed: "0-7", want: "5-6 without 4,7", audited: "5-6"},
		"taskset to both":         {isolcpus: "4-7", inherited: "0-4", allowed: "0-7", want: "4 without 5-7", audited: "4"},
		"a housekeeping cpuset":   {isolcpus: "4-7", inherited: "0-3", allowed: "0-3", want: "0-3 without 4-7", audited: "1-3"},
		"a mixed cpuset":          {isolcpus: "4-7", inherited: "3-5", allowed: "3-5", want: "4-5 without 6-7", audited: "4-5"},
		"systemd's CPUAffinity":   {isolcpus: "4-7", init: "0-1", inherited: "0-1", allowed: "0-7", want: "4-7 without", audited: "4-7"},
		"taskset in a container": {
			isolcpus: "4-7", init: "1", container: true, inherited: "1", allowed: "0-7", want: "1 without 4-7", audited: "1",
		},
		"nohz_full alone":           {nohzFull: "4-7", init: "0-7", inherited: "0-7", allowed: "0-7", want: "0-7 without", audited: "1-7"},
		"nohz_full and CPUAffinity": {nohzFull: "4-7", init: "0-3", inherited: "0-3", allowed: "0-7", want: "4-7 without", audited: "4-7"},
		"CPUAffinity alone":         {init: "0-3", inherited: "0-3", allowed: "0-7", want: "0-3 without 4-7", audited: "1-3"},

		"inside a partition":       {partition: "6-7", inherited: "6-7", allowed: "6-7", want: "6-7 without", audited: "6-7"},
		"outside a partition":      {partition: "6-7", inherited: "0-5", allowed: "0-5", want: "CPU 6-7 is isolated in", audited: "6-7"},
		"confined, outside it":     {partition: "6-7", inherited: "1", allowed: "0-5", want: "1 without 6-7", audited: "1"},
		"a cpuset, beside both":    {isolcpus: "7", partition: "6", inherited: "0-5", allowed: "0-5", want: "0-5 without 6-7", audited: "1-5"},
		"isolcpus and a partition": {isolcpus: "7", partition: "6", inherited: "0-5", allowed: "0-5,7", want: "7 without 6", audited: "7"},
	} {
		files := map[string]string{
			CPUDir + "online":                  "0-7",
			CPUDir + "isolated":                tt.isolcpus,
			CPUDir + "nohz_full":               cmp.Or(tt.nohzFull, "(null)"),
			cgroupDir + "cpuset.cpus.isolated": strings.Trim(tt.partition+","+tt.isolcpus, ","),
			"proc/1/status":                    "Cpus_allowed_list:\t" + tt.init,
		}
		if !tt.container {
			files["proc/2/status"] = "Name:\tkthreadd"
		}
		root := fakeRoot(t, files)
		a := Affinity{Inherited: testenv.Must(rt.ParseCPUSet(tt.inherited)), Allowed: testenv.Must(rt.ParseCPUSet(tt.allowed))}
		d, err := root.DefaultCPUs(a)
		got := strings.TrimSpace(fmt.Sprintf("%v without %v", d.CPUs, d.LeftOut))
		if err != nil {
			got, _, _ = strings.Cut(err.Error(), " a cpuset partition")
		}
		if got != tt.want || root.RealTimeCPUs(a).String() != tt.audited {
			t.Errorf("%s: %s, and the audit takes %v", name, got, root.RealTimeCPUs(a))
		}
	}
}
