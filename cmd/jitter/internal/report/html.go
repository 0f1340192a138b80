package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/audit"
	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

//go:embed page.html
var pageTemplate string

// A webPage is what the template shows: a verdict, then sections.
type webPage struct {
	Title, Subtitle string
	Verdict         jitter.Verdict
	Headline        string
	Findings        []finding
	Notes           []string
	Sections        []section
	Footer          string
}

type section struct {
	Title, Text string
	Charts      []*chart
	Tables      []table
}

// A table has a heading row. The first Left columns are text, and the rest figures.
type table struct {
	Left int
	Rows [][]string
}

func (p *webPage) add(title, text string, charts []*chart, tables ...table) {
	s := section{title, text, slices.DeleteFunc(charts, func(c *chart) bool { return c == nil }), slices.DeleteFunc(tables, func(t table) bool { return len(t.Rows) < 2 })}
	if len(s.Charts)+len(s.Tables) > 0 {
		p.Sections = append(p.Sections, s)
	}
}

func (p *webPage) write(w io.Writer) error {
	t, err := template.New("").Funcs(template.FuncMap{"plain": term.Plain}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return t.Execute(w, p)
}

func headline(v jitter.Verdict) string {
	if v == jitter.None {
		return "No limits given"
	}
	return strings.ToUpper(string(v))
}

// HTML writes the report as one page that needs nothing else.
func HTML(w io.Writer, r *jitter.Result) error {
	p := webPage{Title: title(r), Subtitle: strings.TrimSpace(obtained(r) + " " + labels(r)), Verdict: r.Verdict, Headline: headline(r.Verdict), Findings: findings(r), Notes: remarks(r), Footer: r.Tool}
	if !r.Start.IsZero() {
		p.Footer += ", " + r.Start.UTC().Format("2006-01-02 15:04:05 UTC")
	}
	if len(r.Threads) > mostTraces {
		p.Notes = append(p.Notes, fmt.Sprintf("The plots show the %d worst of %d threads.", mostTraces, len(r.Threads)))
	}
	var limits []jitter.Limit
	for _, j := range r.Limits {
		limits = append(limits, j.Limit)
	}
	name, spikes := mainDistribution(r), worstSpikes(r)
	traces := tracesOf(r, name)
	text := "How many samples took how long. Both scales are logarithmic."
	if on := limitsOn(limits, name); len(on) > 0 {
		text += " Dashed lines are the limits: " + strings.Trim(fmt.Sprint(on), "[]") + "."
	}
	p.add("Histogram of "+name, text, histograms(traces, limitsOn(limits, name)), table{1, latencyRows(r)})
	for _, other := range []string{"wake", "finish"} {
		if on := limitsOn(limits, other); other != name && len(on) > 0 {
			p.add("Histogram of "+other, "", histograms(tracesOf(r, other), on))
		}
	}
	p.add("Percentiles", "Each curve ends at the maximum, as far out as the count supports. "+rarity(r), []*chart{percentileChart(traces, limitsOn(limits, name))})
	text = "The worst latency in each step; dots are spikes. " + strings.Join(patterns(r, spikes), " ")
	if len(spikes) > 0 && r.Verdict != jitter.Pass {
		text += " " + advice(r, spikes[0])
	}
	p.add("Maximum over time", text, []*chart{maximumChart(r, traces, limitsOn(limits, name), spikes)}, table{4, spikeRows(spikes)})
	p.add("Drift", "The median distance from the ideal schedule in each step, less that at the start.", []*chart{driftChart(r, traces)})
	p.add("Work time", "Two peaks mean two speeds. The last bin holds all that took longer.", []*chart{workChart(r, traces, limitsOn(limits, "work"))}, table{1, workRows(r)}, table{1, eventRows(r)})
	p.add("Counters", summary(r), nil, table{1, counterRows(r)})
	p.add("Settings", commandLine(r.Command), nil, table{3, settingRows(r)})
	p.add("Audit", "", nil, table{3, auditRows(r)})
	p.add("Machine", "", nil, table{2, factRows(r.Machine)})
	return p.write(w)
}

// mostTraces is how many threads are plotted. More would make a page too large for a browser; the tables have all.
const mostTraces = 512

// tracesOf returns the threads in their order or, if there are too many, those with the highest maxima.
func tracesOf(r *jitter.Result, name string) (traces []trace) {
	maxima := make([]jitter.Nanos, len(r.Threads))
	for i := range r.Threads {
		traces = append(traces, trace{name: r.Threads[i].Name, index: i})
		if d := r.Threads[i].Distribution(name); d != nil {
			maxima[i] = d.Max
		}
	}
	if len(traces) > mostTraces {
		slices.SortStableFunc(traces, func(a, b trace) int { return cmp.Compare(maxima[b.index], maxima[a.index]) })
		traces = traces[:mostTraces]
	}
	for i, t := range traces {
		if d := r.Threads[t.index].Distribution(name); d != nil {
			traces[i].shape = plot.Of(d)
		}
	}
	return traces
}

func spikeRows(spikes []placedSpike) [][]string {
	rows := [][]string{{"spike", "thread", "at", "cause"}}
	for _, s := range spikes[:min(len(spikes), 10)] {
		rows = append(rows, []string{s.Latency.String(), s.Thread, s.When(), s.Explained()})
	}
	return rows
}

func counterRows(r *jitter.Result) [][]string {
	rows := [][]string{{"thread", "switches", "involuntary", "migrations", "minor faults", "major faults"}}
	for _, t := range r.Threads {
		if u := t.Usage; u != nil {
			rows = append(rows, []string{
				t.Name, figure(total(u.Voluntary, u.Involuntary)), figure(u.Involuntary),
				available(u.Migrations, 1), figure(u.MinorFaults), figure(u.MajorFaults),
			})
		}
	}
	return rows
}

// commandLine shows where each word begins and ends.
func commandLine(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n\"'\\$`;|&<>()*?[]{}#~!") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func settingRows(r *jitter.Result) [][]string {
	rows := [][]string{{"setting", "asked", "obtained"}}
	for _, key := range slices.Sorted(maps.Keys(r.Obtained)) {
		rows = append(rows, []string{key, cmp.Or(r.Asked[key], "-"), r.Obtained[key]})
	}
	return rows
}

func auditRows(r *jitter.Result) [][]string {
	rows := [][]string{{"", "seen", "why it matters, and what changes it"}}
	if r.Machine["preemption"] == "" { // the facts were not recorded
		return rows
	}
	cpus, _ := rt.ParseCPUSet(r.Obtained["cpus"])
	list := audit.Findings(r.Machine, cpus)
	for _, status := range []audit.Status{audit.Warn, audit.Unknown, audit.OK} {
		for _, f := range list {
			if row := []string{string(f.Status), f.Topic + ": " + f.Seen, ""}; f.Status == status {
				if status != audit.OK {
					row[2] = fmt.Sprintf("%s Change: %s", f.Why, f.Fix)
				}
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func factRows(facts map[string]string) [][]string {
	rows := [][]string{{"fact", "value"}}
	for _, key := range []string{"host", "model", "bios", "cpu", "microcode", "arch", "online", "kernel", "kernel_build"} {
		if facts[key] != "" {
			rows = append(rows, []string{key, facts[key]})
		}
	}
	return rows
}
