package dropin

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/takt/takt/internal/result"
)

// OslatVersion is the release of oslat that the output claims to be from. Parsers rely on the version, since oslat 2.5 and 2.7 each
// changed how gaps are rounded. jitter oslat rounds gaps as 2.4 does.
const OslatVersion = "2.40"

func (r *OslatRun) printHeader(w *bufio.Writer, mainCPU, cpus int) {
	_, _ = fmt.Fprintf(w, "oslat V %s\n", OslatVersion)
	if r.Quiet {
		return
	}
	priority := "default"
	if r.Priority > 0 {
		priority = fmt.Sprint("SCHED_FIFO:", r.Priority)
	}
	if r.SinglePreheat {
		cpus = 1
	}
	_, _ = fmt.Fprintf(w, "Total runtime: \t\t%d seconds\n", r.Duration/time.Second)
	_, _ = fmt.Fprintf(w, "Thread priority: \t%s\n", priority)
	_, _ = fmt.Fprintf(w, "CPU list: \t\t%s\n", cmp.Or(r.CPUs, "(all cores)"))
	_, _ = fmt.Fprintf(w, "CPU for main thread: \t%d\n", mainCPU)
	_, _ = fmt.Fprintf(w, "Workload: \t\t%s\n", r.Workload)
	_, _ = fmt.Fprintf(w, "Workload mem: \t\t%d (KiB)\n", r.MemmoveBytes()>>10)
	_, _ = fmt.Fprintf(w, "Preheat cores: \t\t%d\n\n", cpus)
	_, _ = w.WriteString("Pre-heat for 0 seconds...\nTest starts...\n")
}

func (r *OslatRun) printResults(w *bufio.Writer) {
	if r.Bias {
		_, _ = fmt.Fprintf(w, "Global bias set to %s (us)\n", r.inMicros(r.origin))
	}
	if !r.Quiet && r.completed() {
		_, _ = w.WriteString("Test completed.\n\n")
	}
	r.printRow(w, "Core", "", func(c cpuStats) any { return c.cpu })
	r.printRow(w, "Counter Freq", " (Mhz)", func(c cpuStats) any { return c.megahertz })
	r.printBuckets(w)
	if r.ending != result.Complete {
		// The real oslat has no such row. The row is inside the table, so that a copy of the table includes it.
		_, _ = fmt.Fprintf(w, rowLabelFormat+" %s\n", "Incomplete", r.ending)
	}
	r.printRow(w, "Minimum", " (us)", func(c cpuStats) any { return r.inMicros(c.min) })
	r.printRow(w, "Average", " (us)", func(c cpuStats) any { return fmt.Sprintf("%.3f", c.average) })
	r.printRow(w, "Maximum", " (us)", func(c cpuStats) any { return r.inMicros(c.max) })
	r.printRow(w, "Max-Min", " (us)", func(c cpuStats) any { return r.inMicros(c.max - c.min) })
	r.printRow(w, "Duration", " (sec)", func(cpuStats) any { return r.seconds() })
	_ = w.WriteByte('\n')
}

// rowLabelFormat formats the label at the start of a row.
const rowLabelFormat = "%12s:\t"

// printRow writes a row of oslat's table to w: the label name, figure(c) for each CPU c, and then the suffix end.
func (r *OslatRun) printRow(w *bufio.Writer, name, end string, figure func(cpuStats) any) {
	_, _ = fmt.Fprintf(w, rowLabelFormat, name)
	for _, c := range r.cpus {
		_, _ = fmt.Fprint(w, " ", figure(c))
	}
	_, _ = w.WriteString(end + "\n")
}

func (r *OslatRun) printBuckets(w *bufio.Writer) {
	omitting := false
	for i := range r.Buckets {
		last := i == r.Buckets-1
		empty := !slices.ContainsFunc(r.cpus, func(c cpuStats) bool { return c.counts[i] > 0 })
		omit := r.OmitZeros && empty && !last
		name := fmt.Sprintf("%03s (us)", r.bucketName(i))
		count := func(c cpuStats) any { return c.counts[i] }
		switch {
		case last:
			r.printRow(w, name, " (including overflows)", count)
		case !omit:
			r.printRow(w, name, "", count)
		case !omitting:
			_, _ = w.WriteString("    ...\n")
		}
		omitting = omit
	}
}

// seconds returns how long the CPUs were polled, formatted as seconds with three decimals.
func (r *OslatRun) seconds() string {
	return fmt.Sprintf("%.3f", r.report.Duration.Duration().Seconds())
}
