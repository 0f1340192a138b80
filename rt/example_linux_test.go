package rt_test

import (
	"fmt"
	"log"
	"time"

	"github.com/takt/takt/rt"
)

func ExampleLockThread() {
	undo, err := rt.LockThread(rt.Config{}) // with privilege, add Priority: 80
	if err != nil {
		log.Fatal(err)
	}
	settings, err := rt.ReadSettings()
	fmt.Println(settings.Slack, err)
	fmt.Println(rt.Monotonic.SleepUntil(rt.Now().Add(50*time.Microsecond)), undo())
	// Output:
	// 1ns <nil>
	// <nil> <nil>
}
