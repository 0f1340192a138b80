package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/audit"
	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// interruptionLegend explains the columns of interruptionRows.
const interruptionLegend = "An interruption is a gap of 1µs or more."

// pollStyle returns the [style] for a poll: a run whose threads read the clock without pause. Each sample is a gap, the time
// between two readings.
func pollStyle() style {
	return style{
		title:            func(r *jitter.Result) string { return "Polling for " + term.Length(r.Duration) },
		latencyName:      "gaps",
		allSpikesHeading: "%v interruptions:",
		noCycleReason:    "there was no reading",
		spikeExtent:      "from one reading to the next",
		timelineSubject:  "The longest gap",
		screenColumns:    mainGapColumns,
		textColumns:      gapColumns,
		pageColumns:      gapColumns,
		liveColumns:      liveGapColumns,
		workRows:         workRows,
		progressCounts:   interruptionsSoFar,
		addSections:      addInterruptionSection,
		remedy:           pollRemedy,
		unrankedCulprits: pollUnrankedCulprits,
		loop:             audit.Polls,
	}
}

// pollingOf returns *t.Polling or, if that is nil, a value whose figures are all Unknown.
func pollingOf(t *jitter.Thread) jitter.Polling {
	if t.Polling != nil {
		return *t.Polling
	}
	return jitter.Polling{
		Interruptions: jitter.Unknown, Lost: jitter.Unknown, SMIs: jitter.Unknown,
		HardwareGaps: jitter.Unknown, HardwareMax: jitter.Unknown, UnexplainedMax: jitter.Unknown,
	}
}

// gapColumns returns the columns for the distribution of gaps. It shows high percentiles, because nearly all gaps are just the few
// nanoseconds that the loop itself takes.
func gapColumns(r *jitter.Result) []column {
	d := columnsOf("latency")
	return slices.Concat([]column{readingRate(r), d.min, d.mean, d.p50, d.p999}, highestPercentileColumn(r, 3), []column{d.max})
}

// mainGapColumns returns the columns of the short report, which has gaps and interruptions in one table.
func mainGapColumns(r *jitter.Result) []column {
	if !countedInterruptions(r) {
		return gapColumns(r)
	}
	others := []column{columnsOf("latency").max, interruptionRate(r), timeLost(), cpuLeft(r), hardwareMax()}
	return slices.Concat(highestPercentileColumn(r, 2), others)
}

// liveGapColumns returns the columns of the live view, which has only figures that are known before the run ends.
func liveGapColumns(r *jitter.Result) []column {
	d := columnsOf("latency")
	return []column{readingRate(r), d.p50, d.max, interruptionRate(r), cpuLeft(r)}
}

// interruptionRows returns a table of how often each thread lost its CPU, for how long, and how many of those gaps the hardware
// caused.
func interruptionRows(r *jitter.Result) [][]string {
	return threadRows(r, "thread", []column{
		interruptionRate(r),
		timeLost(),
		cpuLeft(r),
		figureColumn("hardware gaps", func(t *jitter.Thread) jitter.Count { return pollingOf(t).HardwareGaps }),
		hardwareMax(),
	})
}

func timeLost() column {
	return figureColumn("time lost", func(t *jitter.Thread) jitter.Nanos { return pollingOf(t).Lost })
}

func hardwareMax() column {
	return figureColumn("hardware max", func(t *jitter.Thread) jitter.Nanos { return pollingOf(t).HardwareMax })
}

func readingRate(r *jitter.Result) column {
	return column{"readings/s", func(t *jitter.Thread) string { return perSecond(t.Cycles, r.Duration) }}
}

func interruptionRate(r *jitter.Result) column {
	return column{"interruptions/s", func(t *jitter.Thread) string { return perSecond(pollingOf(t).Interruptions, r.Duration) }}
}

func cpuLeft(r *jitter.Result) column {
	return column{"CPU left", func(t *jitter.Thread) string { return percentLeft(pollingOf(t).Lost, r.Duration) }}
}

func interruptionsSoFar(r *jitter.Result) string {
	var interruptions jitter.Count
	for _, t := range r.Threads {
		interruptions = interruptions.Plus(pollingOf(&t).Interruptions)
	}
	return fmt.Sprintf("%v interruptions", interruptions)
}

// perSecond formats the rate of n events in the time during, with at least two digits.
func perSecond(n jitter.Count, during jitter.Nanos) string {
	if !n.Known() || !during.Positive() {
		return term.Blank
	}
	rate := float64(n) * float64(time.Second) / float64(during)
	switch {
	case rate >= 1e6:
		return fmt.Sprintf("%.1fM", rate/1e6)
	case rate >= 10 || n == 0:
		return jitter.Count(math.Round(rate)).String()
	}
	decimals := 1 - int(math.Floor(math.Log10(rate)))
	return fmt.Sprintf("%.*f", decimals, rate)
}

// percentLeft formats the percentage of total that remains after subtracting lost. It uses enough decimals to show two digits of
// the lost percentage, and rounds down, so 100% means no loss.
func percentLeft(lost, total jitter.Nanos) string {
	switch {
	case !lost.Known() || !total.Positive():
		return term.Blank
	case lost == 0:
		return "100%"
	}
	percentLost := 100 * float64(min(lost, total)) / float64(total)
	decimals := max(1-int(math.Floor(math.Log10(percentLost))), 1)
	scale := math.Pow10(decimals)
	return fmt.Sprintf("%.*f%%", decimals, 100-math.Ceil(percentLost*scale)/scale)
}

// hardwareRemark returns the paragraph that goes with [interruptionRows]. It says what a hardware gap is, or why none were counted,
// and gives the number of SMIs.
func hardwareRemark(r *jitter.Result) string {
	meaning := "Telling the hardware's gaps from the kernel's needs the trace (--trace on, as root)."
	if slices.ContainsFunc(r.Threads, func(t jitter.Thread) bool { return pollingOf(&t).HardwareGaps.Known() }) {
		meaning = "In a hardware gap the kernel did nothing: the hardware, the firmware or the host took the time."
	}
	sentences := []string{interruptionLegend, meaning, unexplainedRemark(r), smiRemark(r, 0)}
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

// unexplainedRemark returns a sentence on the longest gap of a traced poll that the kernel's trace does not cover. It returns "" if
// there is no such gap.
func unexplainedRemark(r *jitter.Result) string {
	var longest jitter.Nanos
	for i := range r.Threads {
		p := pollingOf(&r.Threads[i])
		if p.HardwareGaps.Known() {
			longest = max(longest, p.UnexplainedMax.OrZero())
		}
	}
	if longest == 0 {
		return ""
	}
	return fmt.Sprintf("Gaps of up to %v have no record, and may be the hardware's too.", longest)
}

// smiRemark returns a sentence with the number of system management interrupts (SMIs). It returns "" if that number is unknown or
// below minCount.
func smiRemark(r *jitter.Result, minCount jitter.Count) string {
	smis := jitter.Count(-1)
	for i := range r.Threads {
		counted := pollingOf(&r.Threads[i]).SMIs
		if counted.Known() {
			smis = max(smis, counted) // one SMI stops every CPU, so a sum would count it many times
		}
	}
	if smis < minCount {
		return ""
	}
	return fmt.Sprintf("System management interrupts (SMIs): %v.", smis)
}

func countedInterruptions(r *jitter.Result) bool {
	return slices.ContainsFunc(r.Threads, func(t jitter.Thread) bool { return pollingOf(&t).Interruptions.Known() })
}

func addInterruptionSection(p *plot.Page, r *jitter.Result) {
	p.AddTable("Interruptions", hardwareRemark(r), plot.Table{Left: 1, Rows: interruptionRows(r)})
}

// addInterruptions adds the table of interruptions to p, if r has counted them.
func addInterruptions(p *term.Page, r *jitter.Result) {
	if !countedInterruptions(r) {
		return
	}
	p.FoldedTable(interruptionRows(r))
	p.Wrap("", "%s", hardwareRemark(r))
	p.Line("")
}
