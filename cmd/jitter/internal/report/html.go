package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/audit"
	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/jitter"
)

// HTML writes the report as one self-contained web page.
func HTML(w io.Writer, r *jitter.Result) error {
	p := plot.Page{
		Title:    title(r),
		Subtitle: strings.TrimSpace(obtained(r) + " " + labels(r)),
		Verdict:  r.Verdict,
		Unjudged: "No limits given",
		Scope:    scope(r),
		Findings: findings(r),
		Notes:    remarks(r),
		Footer:   r.Tool,
	}
	if !r.Start.IsZero() {
		p.Title += ", " + startTime(r)
	}
	if len(r.Threads) > maxPlottedThreads {
		p.Notes = append(p.Notes, fmt.Sprintf("The plots show the %d worst of %d threads.", maxPlottedThreads, len(r.Threads)))
	}
	threads := plottedThreads(r, mainDistribution(r))
	spikes := worstSpikes(r)
	p.Lead = culpritSection(r, spikes)
	addChainSection(&p, spikes)
	addDistributionSections(&p, r, threads)
	addSpikeSection(&p, r, spikes)
	addTimelineSections(&p, r, threads, spikes)
	p.Add(plot.Section{
		Title:  "Work time",
		Text:   "Two peaks mean two speeds. The last bin holds all that took longer.",
		Charts: []*plot.Chart{workChart(r, threads, limitsOn(r, "work"))},
		Tables: []plot.Table{{Left: 1, Rows: styleOf(r).workRows(r)}, {Left: 1, Rows: eventRows(r)}},
	})
	p.AddTable("Counters", overheadSummary(r), plot.Table{Left: 1, Rows: counterRows(r)})
	p.AddTable("Settings", term.CommandLine(r.Command), plot.Table{Left: 3, Rows: settingRows(r)})
	p.AddTable("Audit", "", plot.Table{Left: 3, Rows: auditRows(r)})
	p.AddTable("Machine", "", plot.Table{Left: 2, Rows: machineRows(r.Machine)})
	return p.Print(w)
}

func addDistributionSections(p *plot.Page, r *jitter.Result, threads []plottedThread) {
	style := styleOf(r)
	name := mainDistribution(r)
	limits := limitsOn(r, name)
	text := "How many samples took how long. Both scales are logarithmic. The first bar holds all that took less."
	if len(limits) > 0 {
		var words []string
		for _, l := range limits {
			words = append(words, l.String())
		}
		text += " Dashed lines are the limits: " + strings.Join(words, " ") + "."
	}
	p.Add(plot.Section{
		Title:  "Histogram of " + heading(r, name),
		Text:   text,
		Charts: plot.Histograms(seriesOf(threads), limits),
		Tables: []plot.Table{{Left: 1, Rows: mainRows(r, style.pageColumns(r))}},
	})
	if style.addSections != nil {
		style.addSections(p, r)
	}
	for _, other := range []string{"wake", "finish", "interval"} {
		otherLimits := limitsOn(r, other)
		if other != name && len(otherLimits) > 0 {
			p.AddCharts("Histogram of "+other, "", plot.Histograms(seriesOf(plottedThreads(r, other)), otherLimits)...)
		}
	}
	text = "Each curve ends at the maximum, as far out as the count supports. The run may have missed " + undetectableEvents(r) + "."
	p.AddCharts("Percentiles", text, plot.Percentiles(seriesOf(threads), limits))
}

// culpritSection returns the section with the ranking of culprits, and advice on the first few. It returns nil if there is nothing
// to say.
func culpritSection(r *jitter.Result, spikes []threadSpike) *plot.Section {
	s := &plot.Section{Title: "Culprits", Points: advice(r, spikes, maxListed)}
	switch {
	case r.Ranking == nil:
		s.Text = strings.Join(patterns(r, spikes), " ")
	case len(r.Ranking.Culprits) == 0:
		s.Text = rankingScope(r)
	default:
		s.Text = rankingScope(r)
		s.Tables = []plot.Table{{Left: 2, Rows: rankingRows(r.Ranking, maxCulpritsOnPage)}}
	}
	if s.Text == "" && len(s.Points) == 0 {
		return nil
	}
	return s
}

func addSpikeSection(p *plot.Page, r *jitter.Result, spikes []threadSpike) {
	const maxShown = 10 // in total, not per thread; the chart over time shows more
	worst := plot.Section{Title: "Worst spikes"}
	spikes = spikes[:min(len(spikes), maxShown)]
	if slices.ContainsFunc(spikes, func(s threadSpike) bool { return len(s.Parts) > 0 }) {
		worst.Text = "Each bar is one spike, " + styleOf(r).spikeExtent + ", and shows what the CPU did."
		for _, s := range spikes {
			worst.Bars = append(worst.Bars, spikeBar(s))
		}
	} else {
		worst.Tables = []plot.Table{{Left: 4, Rows: spikeRows(spikes)}}
	}
	p.Add(worst)
}

func addTimelineSections(p *plot.Page, r *jitter.Result, threads []plottedThread, spikes []threadSpike) {
	text := styleOf(r).timelineSubject + " in each step; dots are spikes."
	p.AddCharts("Maximum over time", text, maximumChart(r, threads, limitsOn(r, mainDistribution(r)), spikes))
	text = "The median distance from the ideal schedule in each step, less that at the start."
	p.AddCharts("Drift", text, driftChart(r, threads))
}

// limitsOn returns the limits of r that apply to the named distribution. Limits on latency also apply to a distribution that is
// judged in place of latency.
func limitsOn(r *jitter.Result, distribution string) []jitter.Limit {
	all := result.LimitsOf(r)
	limits := plot.LimitsOn(all, distribution)
	if distribution == "lateness" || (distribution != "latency" && distribution == r.Setup.Judged()) {
		limits = append(limits, plot.LimitsOn(all, "latency")...)
	}
	return limits
}

// auditRows returns a table of what jitter audit says about the machine settings that r recorded.
func auditRows(r *jitter.Result) [][]string {
	rows := [][]string{{"", "seen", "why it matters, and what changes it"}}
	if r.Machine["preemption"] == "" { // the facts were not recorded
		return rows
	}
	for _, f := range audit.Findings(r.Facts, r.Setup.CPUs, styleOf(r).loop) {
		remedy := ""
		if f.Status != audit.OK {
			remedy = fmt.Sprintf("%s Change: %s", f.Why, f.Fix)
		}
		rows = append(rows, []string{string(f.Status), f.Topic + ": " + f.Seen, remedy})
	}
	return rows
}
