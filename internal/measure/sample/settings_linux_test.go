package sample

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/testenv"
)

func TestAChangeOfSettingsIsSeenInTimeOrAtANewWorst(t *testing.T) {
	const start = 1e9
	for name, detecting := range map[string]Sample{"in time": {Start: start + checkEvery}, "a new worst": {Start: start + 2, Late: 11}} {
		t.Run(name, func(t *testing.T) {
			runtime.LockOSThread() // for good, so that the thread ends with the test
			var c SettingsCheck
			c.Reset(false)
			if !c.Unchanged(&Sample{Start: start, Late: 10}) {
				t.Fatalf("nothing has changed, but it has %+v", c)
			}
			testenv.Check(t, unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: 19}, 0))
			if !c.Unchanged(&Sample{Start: start + 1, Late: 10}) {
				t.Error("it read the settings again at once")
			}
			if c.Unchanged(&detecting) || !c.Changed() || c.At != detecting.Start || c.After.Policy != unix.SCHED_BATCH {
				t.Errorf("after the change it has %+v", c)
			}
			if c.Unchanged(&Sample{Start: detecting.Start}) {
				t.Error("the change was forgotten")
			}
		})
	}
}
