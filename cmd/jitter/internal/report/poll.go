package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// interruptionLegend explains the columns of interruptionRows.
const interruptionLegend = "An interruption is a gap of 1µs or more."

func isPoll(r *jitter.Result) bool { return r.Setup.Method == jitter.Poll }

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

// gapRows gives the distribution of the gaps. Nearly all are the loop's own few nanoseconds, so the percentiles lie far out.
func gapRows(r *jitter.Result) [][]string {
	rows := [][]string{{"gaps", "readings/s", "min", "mean", "p50", "p99.9", "max"}}
	for i := range r.Threads {
		t := &r.Threads[i]
		d := &t.Latency
		rows = append(rows, []string{
			t.Name, perSecond(t.Cycles, r.Duration),
			term.Figure(d.Min), term.Figure(d.Mean), term.Figure(d.P50), term.Figure(d.P999), term.Figure(d.Max),
		})
	}
	return withLastNine(r, rows, 3)
}

// interruptionRows says how often each thread lost its CPU, for how long, and how much of that was the hardware's doing.
func interruptionRows(r *jitter.Result) [][]string {
	rows := [][]string{{"thread", "interruptions/s", "time lost", "CPU left", "hardware gaps", "hardware max"}}
	for i := range r.Threads {
		t := &r.Threads[i]
		p := pollingOf(t)
		rows = append(rows, []string{
			t.Name, perSecond(p.Interruptions, r.Duration), term.Figure(p.Lost), shareLeft(p.Lost, r.Duration),
			term.Figure(p.HardwareGaps), term.Figure(p.HardwareMax),
		})
	}
	return rows
}

// perSecond writes a rate with at least two digits.
func perSecond(n jitter.Count, during jitter.Nanos) string {
	if n == jitter.Unknown || during == jitter.Unknown || during <= 0 {
		return "-"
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

// shareLeft writes the share of the run that was not lost, with two digits of what was. It rounds down, so 100% means no loss.
func shareLeft(lost, of jitter.Nanos) string {
	switch {
	case lost == jitter.Unknown || of == jitter.Unknown || of <= 0:
		return "-"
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
	var unexplained jitter.Nanos
	var smis jitter.Count
	var traced, smisCounted bool
	for i := range r.Threads {
		p := pollingOf(&r.Threads[i])
		traced = traced || p.HardwareGaps != jitter.Unknown
		if p.UnexplainedMax != jitter.Unknown {
			unexplained = max(unexplained, p.UnexplainedMax)
		}
		if p.SMIs != jitter.Unknown {
			smisCounted = true
			smis = max(smis, p.SMIs) // one SMI stops every CPU, so a sum would count it many times
		}
	}
	sentences := []string{interruptionLegend}
	if traced {
		sentences = append(sentences, "In a hardware gap the kernel did nothing: the hardware, the firmware or the host took the time.")
	} else {
		sentences = append(sentences, "Telling the hardware's gaps from the kernel's needs the trace (--trace on, as root).")
	}
	if traced && unexplained > 0 {
		sentences = append(sentences, fmt.Sprintf("Gaps of up to %v have no record, and may be the hardware's too.", unexplained))
	}
	if smisCounted {
		sentences = append(sentences, fmt.Sprintf("System management interrupts (SMIs): %v.", smis))
	}
	return strings.Join(sentences, " ")
}

func addInterruptions(p *term.Page, r *jitter.Result) {
	counted := slices.ContainsFunc(r.Threads, func(t jitter.Thread) bool { return pollingOf(&t).Interruptions != jitter.Unknown })
	if !isPoll(r) || !counted { // other tools' files do not count them
		return
	}
	p.FoldedTable(interruptionRows(r))
	p.Wrap("", "%s", hardwareRemark(r))
	p.Line("")
}

// partStalled is what a report calls a polling thread's own part of a gap. The thread
// had the CPU, as far as the kernel's record shows, and yet got no reading.
const partStalled jitter.PartKind = "stalled"

// stalledParts returns a copy of the parts of a gap, with the thread's own renamed.
func stalledParts(parts []jitter.Part) []jitter.Part {
	parts = slices.Clone(parts)
	for i := range parts {
		if parts[i].Kind == jitter.PartOwn {
			parts[i].Kind = partStalled
		}
	}
	return parts
}

// hardwareAdvice answers a broken limit on the hardware's gaps, unless the advice for the top culprit has.
func hardwareAdvice(r *jitter.Result) string {
	broken := slices.ContainsFunc(r.Limits, func(j jitter.Judgement) bool {
		on, _ := j.Limit.Bound()
		return on == "hardware" && j.Verdict == jitter.Fail
	})
	answered := r.Ranking != nil && len(r.Ranking.Culprits) > 0 && r.Ranking.Culprits[0].Cause == jitter.CauseHardware
	if !broken || answered {
		return ""
	}
	return hardwareRemedy(r)
}

// hardwareRemedy says where to look for gaps in which the kernel did nothing.
func hardwareRemedy(r *jitter.Result) string {
	const finding = "The hardware gaps come from below the kernel. "
	sawSMIs := slices.ContainsFunc(r.Threads, func(t jitter.Thread) bool { return orZero(pollingOf(&t).SMIs) > 0 })
	switch {
	case r.Machine["virtualisation"] == "guest":
		return finding + "Look at this virtual machine's host, and give the guest CPUs of its own there."
	case sawSMIs:
		return finding + "There were SMIs. " + smiRemedy
	}
	return finding + "Look in the firmware's settings for power management and changes of clock speed, such as turbo."
}
