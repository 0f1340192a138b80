package main

import (
	"context"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

// manualRows has a test for each row of the manual's table, by its first cell. l starts at 2.5 a second, with a burst of 3.
var manualRows = map[string]func(t *testing.T, l *limiterPair){
	"`rate.NewLimiter(r, b)`": func(_ *testing.T, l *limiterPair) {
		for range 100 {
			l.allow(1)
			time.Sleep(70 * time.Millisecond)
		}
	},
	"`rate.Every(d)`, `rate.Inf`": func(t *testing.T, l *limiterPair) {
		for limit, r := range map[rate.Limit]ticker.Rate{rate.Every(time.Minute): ticker.Every(time.Minute), rate.Inf: pace.Unlimited} {
			l.peer = rate.NewLimiter(limit, 3)
			l.ours = newPacer(t, r, 3)
			for n := range 5 {
				l.reserve(1 + n)
			}
		}
	},
	"`AllowN(time.Now(), n)`": func(_ *testing.T, l *limiterPair) {
		for _, n := range []int{4, 2, 2, 1, 0} {
			l.allow(n)
		}
	},
	"`WaitN(ctx, n)`": func(_ *testing.T, l *limiterPair) {
		for range 6 {
			l.wait(2, 3*time.Second)
		}
		l.waiting.Wait()
	},
	"`ReserveN(time.Now(), n).Delay()`": func(_ *testing.T, l *limiterPair) {
		for _, n := range []int{2, 2, 4, 3} {
			l.reserve(n)
		}
	},
	"`Cancel` of the latest reservation, before it is due": func(_ *testing.T, l *limiterPair) {
		l.reserve(3)
		l.reserveAndCancel(2)
		l.reserve(1)
	},
	"a reservation that is read and cancelled at once": func(_ *testing.T, l *limiterPair) {
		l.allow(2)
		for _, n := range []int{1, 2, 2, 4} {
			l.delay(n)
		}
	},
	"`Tokens()`": func(_ *testing.T, l *limiterPair) {
		for range 5 {
			l.tokens()
			l.reserve(2)
			time.Sleep(100 * time.Millisecond)
		}
	},
	"`SetLimit`, `SetBurst`": func(_ *testing.T, l *limiterPair) {
		l.setBurst(10)
		l.allow(4)
		l.setRate(100)
		time.Sleep(time.Second)
		l.allow(9)
	},
	"a burst of 0, to let nothing go": func(_ *testing.T, l *limiterPair) {
		l.ours.Pause()
		l.peer.SetBurst(0)
		time.Sleep(time.Hour)
		l.allow(1)
		l.reserve(1)
		l.tokens()
		l.ours.Resume()
		l.peer.SetBurst(3)
		time.Sleep(time.Hour)
		l.allow(3)
	},
	"several limiters in turn": func(t *testing.T, l *limiterPair) {
		common := newLimiterPair(t, 1, 2)
		check(t, pace.Wait(context.Background(), 2, l.ours, common.ours))
		check(t, l.peer.WaitN(context.Background(), 2))
		check(t, common.peer.WaitN(context.Background(), 2))
		allowed, err := pace.Allow(1, l.ours, common.ours)
		if allowed || err != nil {
			t.Errorf("%v, %v", allowed, err)
		}
		common.tokens()
	},
}

func TestEveryRowOfTheManualsTable(t *testing.T) {
	page, err := os.ReadFile("../docs/senders.md")
	check(t, err)
	_, table, _ := strings.Cut(string(page), "| x/time/rate | pace |\n|---|---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := strings.Split(table, "\n")
	if len(rows) != len(manualRows) {
		t.Errorf("the table has %d rows, and there are %d tests", len(rows), len(manualRows))
	}
	for _, row := range rows {
		name, _, _ := strings.Cut(strings.TrimPrefix(row, "| "), " | ")
		t.Run(name, func(t *testing.T) {
			if manualRows[name] == nil {
				t.Fatal("this row has no test")
			}
			synctest.Test(t, func(t *testing.T) {
				l := newLimiterPair(t, 2.5, 3)
				manualRows[name](t, l)
				l.tokens()
			})
		})
	}
}
