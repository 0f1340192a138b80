package dropin

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/takt/takt/jitter"
)

// A core is one polled CPU's figures, in oslat's microseconds.
type core struct {
	megahertz int64 // of its counter
	cpu       int64
	min, max  int64
	average   float64
	first     int64   // the figure of the first bucket
	counts    []int64 // the last has the overflows too
}

// oslatMicros returns a gap as oslat shows it: 1 stands for all below 1 µs, 2 for all from there to below 2 µs.
func oslatMicros(gap jitter.Nanos) int64 { return gap.Duration().Microseconds() + 1 }

func (o *OslatOptions) count(threads []jitter.Thread) (cores []core) {
	first := int64(1)
	if o.bias {
		least := slices.MinFunc(threads, func(a, b jitter.Thread) int { return cmp.Compare(a.Latency.Min, b.Latency.Min) })
		first += oslatMicros(least.Latency.Min)
	}
	for _, t := range threads {
		c := core{cpu: int64(t.CPU), first: first, counts: make([]int64, o.buckets)}
		if t.Polling != nil {
			c.megahertz = int64(t.Polling.Hertz) / 1e6
		}
		gaps := t.Latency
		total := gaps.Histogram.Total()
		if total > 0 {
			c.min, c.max = oslatMicros(gaps.Min), oslatMicros(gaps.Max)
		}
		for _, b := range gaps.Histogram {
			// A bucket that straddles a whole microsecond counts above it, so no gap shows as shorter than it was.
			figure := min(oslatMicros(b.High()), c.max)
			c.counts[min(max(figure-first, 0), o.buckets-1)] += b.Count
			c.average += float64(figure) * float64(b.Count) / float64(total)
		}
		cores = append(cores, c)
	}
	return cores
}

func (r *OslatRun) printBeginning(w *bufio.Writer, mainCPU, cores int) {
	_, _ = fmt.Fprintf(w, "oslat V %s\n", version)
	if r.quiet {
		return
	}
	priority := "default"
	if r.priority > 0 {
		priority = fmt.Sprint("SCHED_FIFO:", r.priority)
	}
	_, _ = fmt.Fprintf(w, "Total runtime: \t\t%d seconds\n", r.duration/time.Second)
	_, _ = fmt.Fprintf(w, "Thread priority: \t%s\n", priority)
	_, _ = fmt.Fprintf(w, "CPU list: \t\t%s\n", cmp.Or(r.cpus, "(all cores)"))
	_, _ = fmt.Fprintf(w, "CPU for main thread: \t%d\n", mainCPU)
	_, _ = w.WriteString("Workload: \t\tno\nWorkload mem: \t\t0 (KiB)\n")
	_, _ = fmt.Fprintf(w, "Preheat cores: \t\t%d\n\n", cores)
	_, _ = w.WriteString("Pre-heat for 0 seconds...\nTest starts...\n")
}

func (r *OslatRun) printEnd(w *bufio.Writer) {
	if !r.quiet && r.failure == nil {
		_, _ = w.WriteString("Test completed.\n\n")
	}
	row := func(name, format, unit string, figure func(core) any) {
		_, _ = fmt.Fprintf(w, "%12s:\t", name)
		for _, c := range r.cores {
			_, _ = fmt.Fprintf(w, " "+format, figure(c))
		}
		_, _ = w.WriteString(unit + "\n")
	}
	row("Core", "%d", "", func(c core) any { return c.cpu })
	row("Counter Freq", "%d", " (Mhz)", func(c core) any { return c.megahertz })
	omitting := false
	for i := range r.buckets {
		last := i == r.buckets-1
		empty := !slices.ContainsFunc(r.cores, func(c core) bool { return c.counts[i] > 0 })
		omit := r.omitZeros && empty && i > 0 && !last
		name := fmt.Sprintf("%03d (us)", r.cores[0].first+i)
		count := func(c core) any { return c.counts[i] }
		switch {
		case last:
			row(name, "%d", " (including overflows)", count)
		case !omit:
			row(name, "%d", "", count)
		case !omitting:
			_, _ = w.WriteString("    ...\n")
		}
		omitting = omit
	}
	row("Minimum", "%d", " (us)", func(c core) any { return c.min })
	row("Average", "%.3f", " (us)", func(c core) any { return c.average })
	row("Maximum", "%d", " (us)", func(c core) any { return c.max })
	row("Max-Min", "%d", " (us)", func(c core) any { return c.max - c.min })
	row("Duration", "%.3f", " (sec)", func(core) any { return r.result.Duration.Duration().Seconds() })
	_ = w.WriteByte('\n')
}

// An oslatDocument is oslat's JSON.
type oslatDocument struct {
	Header
	Count   int                   `json:"num_threads"`
	Threads numbered[oslatThread] `json:"thread"`
	Ending  jitter.Ending         `json:"ending,omitempty"` // ours alone, and only if the run was cut short
}

type oslatThread struct {
	CPU       int64           `json:"cpu"`
	Megahertz int64           `json:"freq"`
	Min       int64           `json:"min"`
	Average   json.Number     `json:"avg"`
	Max       int64           `json:"max"`
	Seconds   json.Number     `json:"duration"`
	Histogram numbered[int64] `json:"histogram"`
}

// WriteJSON writes the results.
func (r *OslatRun) WriteJSON(w io.Writer) error {
	start, length := r.result.Start.Local(), r.result.Duration.Duration()
	d := oslatDocument{Header: newHeader(r.args, start, start.Add(length)), Count: len(r.cores), Threads: numbered[oslatThread]{}}
	if r.failure != nil {
		d.ReturnCode = 1
	}
	if r.result.Ending != jitter.Complete {
		d.Ending = r.result.Ending
	}
	for i, c := range r.cores {
		t := oslatThread{
			CPU: c.cpu, Megahertz: c.megahertz, Min: c.min, Max: c.max, Histogram: numbered[int64]{},
			Average: json.Number(fmt.Sprintf("%.6f", c.average)),
			Seconds: json.Number(fmt.Sprintf("%.3f", length.Seconds())),
		}
		for bucket, n := range c.counts {
			if n > 0 {
				t.Histogram[c.first+int64(bucket)] = n
			}
		}
		d.Threads[int64(i)] = t
	}
	return writeIndented(w, d)
}
