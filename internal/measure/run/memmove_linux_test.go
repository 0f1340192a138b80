package run

import (
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

func lastCPU() rt.CPUSet {
	cpus := testenv.Must(rt.InheritedCPUs())
	return cpus[len(cpus)-1:]
}

func memmove(size int) Plan {
	return Plan{Method: method.Poll, Cycle: method.Cycle{Memmove: size}, Duration: 200 * time.Millisecond, CPUs: lastCPU(), SkipCauses: true}
}

func TestMemmoveLengthensTheGapsAndFaultsNoPage(t *testing.T) {
	r := testenv.Must(Start(t.Context(), memmove(8<<20)))
	report := r.Final()
	testenv.Check(t, r.Wait())
	got := report.Threads[0]
	var short result.Count
	for _, b := range got.Latency.Histogram {
		if b.Low < 4000 {
			short += result.Count(b.Count)
		}
	}
	if report.Ending != result.Complete || got.Dropped != 0 || 2*short >= got.Cycles {
		t.Errorf("ending %v, %d of %d gaps under 4 µs, notes %q", report.Ending, short, got.Cycles, report.Notes)
	}
	// Reading its usage costs the thread a few faults. A buffer has 2,048 pages.
	if got.Usage.MinorFaults > 500 {
		t.Errorf("the thread had %v page faults", got.Usage.MinorFaults)
	}
}

func TestMemmoveIsRefusedWhereItCannotWork(t *testing.T) {
	small := testenv.Tree(t, map[string]string{"proc/meminfo": "MemAvailable:    1048576 kB\n"})
	for words, change := range map[string]func(*Plan){
		"outside 0 to 1 GiB":   func(p *Plan) { p.Memmove++ },
		"needs method poll":    func(p *Plan) { p.Method, p.Rate = method.Absolute, ticker.Every(1e6) },
		"causes to be skipped": func(p *Plan) { p.SkipCauses = false },
		"needs 2048 MiB, for two buffers on each CPU, and only 1024 MiB": func(p *Plan) { p.Root = machine.Root(small) },
	} {
		p := memmove(1 << 30)
		change(&p)
		if _, err := Start(t.Context(), p); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}
