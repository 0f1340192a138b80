package machine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
)

func fakeRoot(t *testing.T, files map[string]string) Root { return Root(testenv.Tree(t, files)) }

func TestChooseCPUs(t *testing.T) {
	for _, tt := range []struct{ online, inherited, requested, want string }{
		{"0-7", "0", "1-7", "measure 1-7, others 0"},
		{"0-11", "0-7", "", "measure 0-7, others"},
		{"0-11", "0-7", "0-11", "measure 0-11, others"},
		{"0,2,4,6", "0,2,4,6", "", "measure 0,2,4,6, others"},
		{"0,2,4,6", "0,2,4,6", "3", "CPU 3 is offline or absent; the online CPUs are 0,2,4,6"},
		{"0-2047", "0-1", "1030", "measure 1030, others 0-1"},
		{"0-63", "4-5,36-37", "5,37", "measure 5,37, others 4,36"},
		{"0-63", "4-5,36-37", "5", "measure 5, others 4,36"},
		{"0-63", "5,37", "5", "measure 5, others 37"},
	} {
		root := fakeRoot(t, map[string]string{
			CPUDir + "online": tt.online,
			CPUDir + "cpu5/topology/thread_siblings_list":  "5,37",
			CPUDir + "cpu37/topology/thread_siblings_list": "5,37",
		})
		requested, _ := rt.ParseCPUSet(tt.requested)
		inherited, _ := rt.ParseCPUSet(tt.inherited)
		c, err := root.ChooseCPUs(requested, inherited)
		got := strings.TrimSpace(fmt.Sprintf("measure %v, others %v", c.Measured, c.Others))
		if err != nil {
			got = err.Error()
		}
		if got != tt.want {
			t.Errorf("%+v: %s", tt, got)
		}
	}
}
