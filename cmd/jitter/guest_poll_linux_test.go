package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/guest"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// tracing is where the guest mounts tracefs.
const tracing = "/sys/kernel/tracing/"

// ticksOfCPU3 returns the number of its timer interrupts.
func ticksOfCPU3(t *testing.T) int {
	_, row, _ := strings.Cut(guest.Read(t, "/proc/interrupts"), "LOC:")
	return testenv.Must(strconv.Atoi(strings.Fields(row)[3]))
}

// traceOwnInterrupts records the interrupts that this program sends to CPU 3. It leaves out those of the kernel's threads, which send
// their own while they release the tracepoints of earlier tests.
func traceOwnInterrupts(t *testing.T) {
	t.Cleanup(func() { guest.Write(t, tracing+"trace", "") })
	name := guest.Read(t, "/proc/self/comm")
	for event, target := range map[string]string{"ipi_send_cpu": "cpu == 3", "ipi_send_cpumask": "cpumask & CPUS{3}"} {
		dir := tracing + "events/ipi/" + event
		guest.Write(t, dir+"/filter", fmt.Sprintf("%s && comm == %q", target, name))
		t.Cleanup(func() { guest.Write(t, dir+"/filter", "0") })
		guest.Set(t, dir+"/enable", "1")
	}
	guest.Set(t, tracing+"tracing_on", "1")
}

func TestGuestPollLetsTheTickStopAndSendsNoInterrupt(t *testing.T) {
	guest.Only(t)
	traceOwnInterrupts(t)
	interrupts := func() int { return ticksOfCPU3(t) + strings.Count(guest.Read(t, tracing+"trace"), "ipi_send_cpu") }
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	run := testenv.Must(jitter.Start(ctx, jitter.Config{Method: jitter.Poll, CPUs: []int{3}, RetainHeap: true}))
	defer func() {
		if t.Failed() {
			t.Log(guest.Read(t, "/proc/interrupts"), guest.Read(t, tracing+"trace"))
		}
	}()
	guest.Await(t, "half a second without a tick or an interrupt from this program", func() bool {
		before := interrupts()
		for start := time.Now(); time.Since(start) < 500*time.Millisecond; {
			time.Sleep(100 * time.Millisecond)
			run.Snapshot() // as a checkpoint does
		}
		return interrupts() == before
	})
	stop()
	r := testenv.Must(run.Wait())
	if r.Ending != jitter.Complete || r.Threads[0].Polls == 0 {
		t.Errorf("ending %v after %v polls; notes %q", r.Ending, r.Threads[0].Polls, r.Notes)
	}
}
