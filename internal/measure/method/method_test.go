package method

import (
	"testing"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

func TestEachMethodChoosesItsCPUs(t *testing.T) {
	whole := CPUCandidates{Default: machine.Default{CPUs: rt.CPUSet{0, 1, 2}}}
	isolated := CPUCandidates{Default: machine.Default{CPUs: rt.CPUSet{2, 3}, Isolated: true}, Spare: rt.CPUSet{0, 1}}
	want := map[string][2]string{
		"absolute": {"0-2", "2-3"},
		"relative": {"0-2", "2-3"},
		"callback": {"2", "3"},
		"isolated": {"2", "3"},
		"poll":     {"1-2", "2-3"},
		"ticker":   {"", "3"},
	}
	for _, m := range all {
		got := [2]string{m.Choose(whole).String(), m.Choose(isolated).String()}
		if got != want[m.Name] || testenv.Must(Named(m.Name)) != m {
			t.Errorf("%s chooses %q", m.Name, got)
		}
	}
}

func TestUnservedDeadlinesOfEachMethod(t *testing.T) {
	const ms = int64(time.Millisecond)
	for _, tt := range []struct {
		method *Method
		served Progress
		want   account.Unserved
	}{
		{Absolute, Progress{Deadlines: 10}, account.Unserved{}},
		{Absolute, Progress{Deadlines: 7}, account.Unserved{Oldest: 107 * ms, Newest: 109 * ms, Count: 3}},
		{Callback, Progress{Stuck: true}, account.Unserved{Oldest: 100 * ms, Newest: 109 * ms, Count: 10}},
		{Relative, Progress{Until: 103 * ms}, account.Unserved{}},
		{Relative, Progress{Until: 103 * ms, Stuck: true}, account.Unserved{Oldest: 104 * ms, Newest: 104 * ms, Count: 1}},
		{Relative, Progress{Until: 109 * ms, Stuck: true}, account.Unserved{}},
		{Poll, Progress{Until: 103 * ms}, account.Unserved{}},
		{Poll, Progress{Until: 103 * ms, Stuck: true}, account.Unserved{Oldest: 103 * ms, Newest: 103 * ms, Count: 1}},
	} {
		thread := testenv.Must(tt.method.NewThread(new(Process), Spec{Cycle: Cycle{Rate: ticker.Every(time.Millisecond)}}))
		thread.begin = 100 * ms
		tt.served.End = 110 * ms
		got := thread.Unserved(tt.served)
		if got != tt.want {
			t.Errorf("%s after %+v leaves unserved %+v", tt.method.Name, tt.served, got)
		}
	}
}
