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

// pollStyle is for a thread that reads the clock without pause.
func pollStyle() style {
	return style{
		title:            func(r *jitter.Result) string { return "Polling for " + term.Length(r.Duration) },
		latency:          "gaps",
		cycles:           "%v interruptions:",
		noCycle:          "there was no reading",
		span:             "from one reading to the next",
		timeline:         "The longest gap",
		screenColumns:    mainGapColumns,
		textColumns:      gapColumns,
		pageColumns:      gapColumns,
		liveColumns:      liveGapColumns,
		workRows:         workRows,
		progressCounts:   interruptionsSoFar,
		sections:         addInterruptionSection,
		remedy:           pollRemedy,
		unrankedCulprits: pollUnrankedCulprits,
		loop:             audit.Polls,
	}
}

// pollingOf returns t's figures of polling, which are unknown if it has none.
func pollingOf(t *jitter.Thread) jitter.Polling {
	if t.Polling != nil {
		return *t.Polling
	}
	return jitter.Polling{
		Interruptions: jitter.Unknown, Lost: jitter.Unknown, SMIs: jitter.Unknown,
		HardwareGaps: jitter.Unknown, HardwareMax: jitter.Unknown, UnexplainedMax: jitter.Unknown,
	}
}

// gapColumns gives the distribution of the gaps. Nearly all are the loop's own few nanoseconds, so the percentiles lie far out.
func gapColumns(r *jitter.Result) []column {
	d := columnsOf("latency")
	return slices.Concat([]column{readingRate(r), d.min, d.mean, d.p50, d.p999}, highestPercentileColumn(r, 3), []column{d.max})
}

// mainGapColumns gives the figures of gaps and of interruptions that fit in one table.
func mainGapColumns(r *jitter.Result) []column {
	if !countedInterruptions(r) {
		return gapColumns(r)
	}
	others := []column{columnsOf("latency").max, interruptionRate(r), timeLost(), cpuLeft(r), hardwareMax()}
	return slices.Concat(highestPercentileColumn(r, 2), others)
}

// liveGapColumns gives the figures that are known before the end.
func liveGapColumns(r *jitter.Result) []column {
	d := columnsOf("latency")
	return []column{readingRate(r), d.p50, d.max, interruptionRate(r), cpuLeft(r)}
}

// interruptionRows says how often each thread lost its CPU, for how long, and how much of that was the hardware's doing.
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
	return column{"CPU left", func(t *jitter.Thread) string { return shareLeft(pollingOf(t).Lost, r.Duration) }}
}

func interruptionsSoFar(r *jitter.Result) string {
	var interruptions jitter.Count
	for _, t := range r.Threads {
		interruptions = interruptions.Plus(pollingOf(&t).Interruptions)
	}
	return fmt.Sprintf("%v interruptions", interruptions)
}

// perSecond writes a rate with at least two digits.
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

// shareLeft formats the share of the duration of that remains after subtracting lost. It uses enough decimals to show two digits
// of the lost share, and rounds down, so 100% means no loss.
func shareLeft(lost, of jitter.Nanos) string {
	switch {
	case !lost.Known() || !of.Positive():
		return term.Blank
	case lost == 0:
		return "100%"
	}
	percentLost := 100 * float64(min(lost, of)) / float64(of)
	decimals := max(1-int(math.Floor(math.Log10(percentLost))), 1)
	scale := math.Pow10(decimals)
	return fmt.Sprintf("%.*f%%", decimals, 100-math.Ceil(percentLost*scale)/scale)
}

// hardwareRemark says what the figures of the hardware's gaps mean, or why there are none, and counts the SMIs.
func hardwareRemark(r *jitter.Result) string {
	meaning := "Telling the hardware's gaps from the kernel's needs the trace (--trace on, as root)."
	if slices.ContainsFunc(r.Threads, func(t jitter.Thread) bool { return pollingOf(&t).HardwareGaps.Known() }) {
		meaning = "In a hardware gap the kernel did nothing: the hardware, the firmware or the host took the time."
	}
	sentences := []string{interruptionLegend, meaning, unexplainedRemark(r), smiRemark(r, 0)}
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

// unexplainedRemark gives the longest gap that a traced poll has no trace record for. It returns "" if there is no such gap.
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

// smiRemark counts the SMIs, if there is a counter and it has reached minCount.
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
