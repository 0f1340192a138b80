package isolate_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

// addedTwice has a task that removes itself, and whose wrapper is then used for a single call. After that the job ends.
var addedTwice = isolate.Define("added twice", func(c *child) error {
	end := func(ticker.Tick) error {
		if len(c.Args) > 0 {
			os.Exit(0)
		}
		return ticker.Stop
	}
	var work func(ticker.Tick) error
	work = c.Wrap("work", func(k ticker.Tick) error {
		next := end
		if k.Rate.N > 0 {
			_ = k.Handle.Remove() // nothing else removes it
			next = work
		}
		_, err := c.Loop.At(c.Loop.Now().Add(time.Millisecond), next)
		return err
	})
	_, err := c.Loop.Add(ticker.Task{Rate: ticker.Every(time.Millisecond), Do: work})
	return err
})

func kindsOf(got calls) (kinds []string) {
	for _, c := range got {
		kinds = append(kinds, fmt.Sprintf("%d %s end=%v removed=%v died=%v", c.Task, c.Name, c.End, c.Removed, c.Died))
	}
	return kinds
}

const (
	aCall    = "0 work end=false removed=false died=false"
	aRemoval = "0 work end=true removed=true died=false"
)

func TestEachRemovalIsReported(t *testing.T) {
	inChildAndInProcess(t, func(t *testing.T) {
		var got calls
		p, _ := start(t, addedTwice, isolate.Config{Recorder: &got})
		testenv.Check(t, p.Wait())
		if !slices.Equal(kindsOf(got), []string{aCall, aRemoval, aCall, aRemoval, "0 work end=true removed=false died=false"}) {
			t.Errorf("got %q", kindsOf(got))
		}
	})
}

func TestAGroupWithoutARecorderOnlyCalls(t *testing.T) {
	p, _ := start(t, unrecordedGroup, isolate.Config{Clock: ticker.NewSimClock(0)})
	wantError(t, p.Wait(), errOverheated.Error())
}

var unrecordedGroup = isolate.Define("unrecorded group", func(c *child) error {
	_, err := c.Loop.At(0, c.Group("clients").Wrap(func(ticker.Tick) error { return errOverheated }))
	return err
})
