package sched

import (
	"runtime"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
)

func nice() int32 {
	var s Settings
	s.ReadPolicy()
	return s.Nice
}

func TestARaisedPriorityAffectsOneThreadAndIsUndone(t *testing.T) {
	testenv.Root(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := nice()
	undo := RaisePriority()
	during := nice()
	if during == before {
		t.Skip("needs CAP_SYS_NICE")
	}
	others := make(chan int32)
	for range 20 { // each ends its thread, so new ones are started
		go func() {
			runtime.LockOSThread()
			others <- nice()
		}()
		if <-others == during {
			t.Error("another thread's priority was raised too")
		}
	}
	undo()
	if during != -20 || nice() != before {
		t.Errorf("nice %d, then %d, then %d", before, during, nice())
	}
}
