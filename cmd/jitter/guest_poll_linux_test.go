package main

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/guest"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// interruptsOfCPU3 sums the named rows of /proc/interrupts.
func interruptsOfCPU3(t *testing.T, rows ...string) (sum int) {
	table := guest.Read(t, "/proc/interrupts")
	for _, name := range rows {
		_, row, _ := strings.Cut(table, name+":")
		sum += testenv.Must(strconv.Atoi(strings.Fields(row)[3]))
	}
	return sum
}

func TestGuestPollLetsTheTickStopAndSendsNoInterrupt(t *testing.T) {
	guest.Only(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	run := testenv.Must(jitter.Start(ctx, jitter.Config{Method: jitter.Poll, CPUs: []int{3}, RetainHeap: true}))
	defer func() {
		if t.Failed() {
			t.Log(guest.Read(t, "/proc/interrupts"))
		}
	}()
	guest.Await(t, "half a second without a tick or an interrupt from another CPU", func() bool {
		before := interruptsOfCPU3(t, "LOC", "RES", "CAL", "TLB")
		for start := time.Now(); time.Since(start) < 500*time.Millisecond; {
			time.Sleep(100 * time.Millisecond)
			run.Snapshot() // as a checkpoint does
		}
		return interruptsOfCPU3(t, "LOC", "RES", "CAL", "TLB") == before
	})
	stop()
	r := testenv.Must(run.Wait())
	if r.Ending != jitter.Complete || r.Threads[0].Polls == 0 {
		t.Errorf("ending %v after %v polls; notes %q", r.Ending, r.Threads[0].Polls, r.Notes)
	}
}
