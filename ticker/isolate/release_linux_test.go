package isolate_test

import (
	"errors"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

func mappings() int {
	return strings.Count(string(testenv.Must(os.ReadFile("/proc/self/maps"))), "memfd:takt-rings")
}

// briefJob sends five values, sets 7, and stops.
var briefJob = isolate.Define("brief", func(c *child) error {
	for i := range int64(5) {
		c.Send(i)
	}
	c.Set(7)
	return everyMillisecond(c, func(ticker.Tick) error { return ticker.Stop })
})

func TestMemoryIsFreedWithoutACollection(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	before := mappings() // those of earlier tests may still go
	p, _ := start(t, briefJob, isolate.Config{Capacity: 3, Recorder: new(calls)})
	testenv.Check(t, p.Wait())
	for want := range int64(3) {
		got := testenv.Must(p.Receive(t.Context()))
		if got != want {
			t.Errorf("received %d, want %d", got, want)
		}
	}
	silent, cancel := start(t, silentJob, isolate.Config{})
	cancel()
	_ = silent.Wait()
	wantError(t, startError(t, isolate.Config{Args: []string{"setup error"}}, endingJob), "overheated")
	left := mappings() - before
	if left > 0 {
		t.Errorf("%d mappings are left", left)
	}
}

var silentJob = isolate.Define("silent", func(*child) error { return nil })

func TestEveryMethodOutlivesTheMemory(t *testing.T) {
	inChildAndInProcess(t, func(t *testing.T) {
		p, _ := start(t, briefJob, isolate.Config{Capacity: 3})
		var users sync.WaitGroup
		for range 4 {
			users.Go(func() {
				for after := 0; after < 1000; {
					p.Set(1)
					_ = p.Send(t.Context(), 1)
					if v, ok := p.Latest(); v != 7 || !ok || p.Dropped() != 2 {
						t.Errorf("the latest is %d, %v; %d were dropped", v, ok, p.Dropped())
						return
					}
					if _, err := p.Receive(t.Context()); errors.Is(err, io.EOF) {
						_ = p.Wait()
						after++
					}
				}
			})
		}
		users.Wait()
	})
}
