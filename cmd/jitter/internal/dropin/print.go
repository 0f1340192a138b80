package dropin

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/result"
)

func (r *Run) printf(format string, args ...any) { _, _ = fmt.Fprintf(r.out, format, args...) }

func (r *Run) warn(what any) { _, _ = fmt.Fprintln(r.Stderr, "WARN:", what) }

func (r *Run) printHeader(cpus int) {
	if r.Verbose {
		r.printf("Max CPUs = %d\nOnline CPUs = %d\n",
			max(len(machine.Host.CPUList("present")), cpus), max(len(machine.Host.CPUList("online")), cpus))
	}
	if r.errDMALatency != nil {
		r.warn(r.errDMALatency)
	} else if !r.DefaultSystem {
		r.printf("# /dev/cpu_dma_latency set to %dus\n", r.Latency)
	}
	for i := 0; r.Verbose && i < len(r.threads); i++ {
		r.printf("Thread %d Interval: %d\n", i, r.threads[i].Interval)
	}
	_ = r.out.Flush() // bufio keeps the error, and the final Flush in Measure returns it
}

// summary returns cyclictest's line of figures for each of threads.
func (r *Run) summary(threads []*threadStats) string {
	var s strings.Builder
	width := map[int64]int{1: 8, 1000: 5}[r.Unit]
	for _, t := range threads {
		fmt.Fprintf(&s, "T:%2d (%5d) P:%2d I:%d C:%7d Min:%7d Act:%*d Avg:%*d Max:%8d",
			t.number, t.tid, t.Priority, t.Interval, t.cycles, t.min, width, t.last, width, int64(t.average()), t.max)
		if r.SMI {
			fmt.Fprintf(&s, " SMI:%8d", t.smis)
		}
		s.WriteByte('\n')
	}
	return s.String()
}

// erase removes from the terminal the summary that redraw printed last.
func (r *Run) erase() {
	if r.drawnLines > 0 {
		r.printf("\x1b[%dA\x1b[J", r.drawnLines)
		r.drawnLines = 0
	}
}

// draw prints the summary of threads, replacing the previous summary if one is on the screen.
func (r *Run) draw(threads []*threadStats) {
	r.erase()
	load, _ := machine.Host.Text("proc/loadavg")
	r.printf("policy: %s: loadavg: %s\n\n%s", threads[0].Policy, load, r.summary(threads))
}

// redraw updates the live summary on a terminal, for as many threads as fit. With -M, it does so only after a new maximum.
func (r *Run) redraw() {
	sum := int64(1)
	for _, t := range r.threads {
		sum += t.max
	}
	if r.Rows < 4 || r.Quiet || r.Verbose || (r.OnlyMax && sum == r.drawnMaxSum) {
		return
	}
	shown := r.threads[:min(len(r.threads), r.Rows-3)]
	r.printf("\x1b[?7l") // turn line wrapping off: erase could not remove a wrapped line
	r.draw(shown)
	r.printf("\x1b[?7h")
	r.drawnLines, r.drawnMaxSum = len(shown)+2, sum
}

func (r *Run) printResults() {
	r.erase()
	_ = r.out.Flush() // bufio keeps the error, and the final Flush in Measure returns it
	r.printExtraCounts()
	if !r.Quiet && !r.Verbose {
		r.draw(r.threads)
	} else if r.Quiet && r.Buckets == 0 {
		r.printf("%s", r.summary(r.threads))
	}
	if r.spikeCount > 0 {
		r.printf("\n")
		for _, s := range r.spikes {
			r.printf("T:%2d Spike:%8d: TS: %12d\n", s.number, s.value, s.micros)
		}
		r.printf("spikes = %d\n\n", r.spikeCount)
	}
	if r.Buckets > 0 && r.HistFile == "" {
		_ = r.Histogram(r.out)
	}
	if r.BreakAt > 0 {
		r.printRow(r.out, "Thread Ids", 5, func(t *threadStats) int64 { return int64(t.tid) }, nil)
		if r.breakStatus != nil {
			r.printf("# Break thread: %d\n# Break value: %d\n", r.breakStatus.TID, int64(r.breakStatus.BrokeAt)/r.Unit)
		}
	}
}

// printRow writes a row labelled name to w. The row has figure(t) for each thread t, padded with zeros to width digits. With -H
// and several threads, a last column holds the result of calling total on those figures, unless total is nil.
func (r *Run) printRow(w *bufio.Writer, name string, width int, figure func(*threadStats) int64, total func([]int64) int64) {
	_, _ = w.WriteString("# " + name + ":")
	for _, n := range r.row(figure, total) {
		_, _ = fmt.Fprintf(w, " %0*d", width, n)
	}
	_ = w.WriteByte('\n')
}

func (r *Run) row(figure func(*threadStats) int64, total func([]int64) int64) []int64 {
	row := make([]int64, len(r.threads), len(r.threads)+1)
	for i, t := range r.threads {
		row[i] = figure(t)
	}
	if total != nil && r.SumColumn && len(row) > 1 {
		row = append(row, total(row))
	}
	return row
}

func sum(values []int64) (total int64) {
	for _, v := range values {
		total += v
	}
	return total
}

// printExtraCounts writes the counts that the real cyclictest lacks: missed deadlines, forced sleeps ("rests") and dropped
// samples. They go to standard error, because scripts parse any line of standard output as a latency. They are written before the
// results, for the sake of scripts that merge the two streams.
func (r *Run) printExtraCounts() {
	w := bufio.NewWriter(r.Stderr)
	defer func() { _ = w.Flush() }() // a closed standard error does not spoil the run
	if !r.Relative {
		r.printRow(w, "Missed Deadlines", 5, func(t *threadStats) int64 { return t.missed }, nil)
	}
	rests := func(t *threadStats) int64 { return t.rests }
	if sum(r.row(rests, nil)) > 0 {
		r.printRow(w, "Forced Rests", 5, rests, nil)
	}
	dropped := func(t *threadStats) int64 { return t.dropped.Cycles }
	if sum(r.row(dropped, nil)) > 0 {
		r.printRow(w, "Dropped Samples", 5, dropped, nil)
	}
}

// totalWidth returns the number of digits for the histogram's totals. The format has no line for how the run ended, and a new line
// would break scripts. So one more leading zero in the totals marks a run that was cut short or dropped samples.
func (r *Run) totalWidth() int {
	if r.isComplete() {
		return rttests.TotalDigits
	}
	first := strconv.FormatInt(sum(r.threads[0].counts), 10)
	return max(len(first), rttests.TotalDigits) + 1
}

// isComplete reports whether the run reached its end, and kept every sample.
func (r *Run) isComplete() bool {
	return r.ending == result.Complete && !slices.ContainsFunc(r.threads, func(t *threadStats) bool { return t.dropped.Cycles > 0 })
}

// Histogram writes the histogram and its footer in the format of cyclictest -h.
func (r *Run) Histogram(to io.Writer) error {
	w := bufio.NewWriter(to)
	_, _ = w.WriteString("# Histogram\n")
	for bucket := range r.Buckets {
		_, _ = fmt.Fprintf(w, "%06d", bucket)
		for i, n := range r.row(func(t *threadStats) int64 { return t.counts[bucket] }, sum) {
			_, _ = fmt.Fprintf(w, "%c%06d", " \t"[min(i, 1)], n)
		}
		_ = w.WriteByte('\n')
	}
	r.printRow(w, "Total", r.totalWidth(), func(t *threadStats) int64 { return sum(t.counts) }, sum)
	r.printRow(w, "Min Latencies", 5, func(t *threadStats) int64 { return t.min }, nil)
	r.printRow(w, "Avg Latencies", 5, func(t *threadStats) int64 { return int64(t.average()) }, nil)
	r.printRow(w, "Max Latencies", 5, func(t *threadStats) int64 { return t.max }, slices.Max)
	r.printRow(w, "Histogram Overflows", 5, func(t *threadStats) int64 { return t.overflows }, sum)
	_, _ = w.WriteString("# Histogram Overflow at cycle number:\n")
	for _, t := range r.threads {
		_, _ = fmt.Fprintf(w, "# Thread %d:", t.number)
		for _, cycle := range t.overflowCycles {
			_, _ = fmt.Fprintf(w, " %05d", cycle)
		}
		others := t.overflows - int64(len(t.overflowCycles))
		if others > 0 {
			_, _ = fmt.Fprintf(w, " # %05d others", others)
		}
		_ = w.WriteByte('\n')
	}
	if r.SMI {
		r.printRow(w, "SMIs", 5, func(t *threadStats) int64 { return t.smis }, nil)
	}
	_ = w.WriteByte('\n')
	return w.Flush()
}
