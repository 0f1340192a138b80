package sample

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
)

func TestTheFirstLateCycleMarksAndThenStopsTheTrace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace")
	trace := testenv.Must(os.Create(path))
	defer trace.Close()
	trigger := &BreakTrigger{Limit: 100, Marker: trace.Fd(), Switch: trace.Fd(), Mark: []byte("late ")}
	trigger.Check(&Sample{Start: 2000, Late: 500}, 1) // it is not armed
	trigger.Arm(1000)
	trigger.Check(&Sample{Start: 1400, Late: 500}, 2) // the deadline was before that
	trigger.Check(&Sample{Start: 2000, Late: 100}, 3)
	trigger.Check(&Sample{Start: 3000, Late: 101}, 4)
	trigger.Check(&Sample{Start: 4000, Late: 900}, 5)
	written := string(testenv.Must(os.ReadFile(path)))
	if !trigger.Fired() || trigger.ID != 4 || trigger.Late != 101 || written != "late 0" {
		t.Errorf("%+v wrote %q", trigger, written)
	}
}
