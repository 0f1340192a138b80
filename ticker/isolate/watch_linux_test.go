package isolate_test

import (
	"context"
	"encoding/binary"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

// replyWithTime answers each byte on its first file with the time that it was noticed, on its second.
var replyWithTime = isolate.Define("tells when asked", func(c *isolate.Child[int, int]) error {
	_, err := c.Loop.Watch(c.Files[0], func(tick ticker.Tick) error {
		if _, err := c.Files[0].Read(make([]byte, 1)); err != nil {
			return err
		}
		return binary.Write(c.Files[1], binary.NativeEndian, tick.Due)
	})
	return err
})

func TestAJobAnswersOnVirtualTime(t *testing.T) {
	check := func(t *testing.T, clock ticker.Clock, pass func(time.Duration)) {
		requests, ask, err := os.Pipe()
		testenv.Check(t, err)
		answers, answer, err := os.Pipe()
		testenv.Check(t, err)
		defer func() { _, _, _, _ = requests.Close(), ask.Close(), answers.Close(), answer.Close() }()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		p := testenv.Must(replyWithTime.Start(ctx, isolate.Config{Clock: clock, Files: []*os.File{requests, answer}}))
		for range 10 {
			asked := clock.Now()
			testenv.Must(ask.WriteString("?"))
			pass(time.Millisecond)
			var noticed rt.Time
			testenv.Check(t, binary.Read(answers, binary.NativeEndian, &noticed))
			if noticed != asked {
				t.Errorf("asked at %d, noticed at %d", asked, noticed)
			}
		}
		cancel()
		_ = p.Wait()
	}
	clock := ticker.NewSteppedClock(0)
	check(t, clock, clock.Step)
	synctest.Test(t, func(t *testing.T) { check(t, ticker.GoTimers, time.Sleep) })
}
