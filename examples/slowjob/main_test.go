package main

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/takt/takt/ticker"
)

// In a synctest bubble an hour passes at once, the job's own time.Sleep included.
func TestNoDriftInAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		err := run(&out, ticker.GoTimers, 3601)
		got := out.String()
		if err != nil || !strings.HasSuffix(got, "job 3600 started at 01:00:00.000000\n") {
			t.Errorf("%v; it ends with %q", err, got[max(len(got)-40, 0):])
		}
	})
}
