package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/takt/takt/jitter"
)

// Metrics writes a run's Prometheus metrics file, and holds the state that is kept between updates of that file. The zero value is
// ready to use.
type Metrics struct {
	culprits         culpritCounters
	last, beforeLast []jitter.Thread // the threads as of the last two updates
}

// Published records that the file was written for r. The next update is relative to r.
func (ms *Metrics) Published(r *jitter.Result) {
	ms.culprits = ms.culprits.next(fixedThresholdRanking(r).Culprits)
	ms.beforeLast = ms.last
	ms.last = r.Threads
}

// Write writes the metrics of r to w in Prometheus's text format. Unknown figures are left out.
func (ms *Metrics) Write(w io.Writer, r *jitter.Result) error {
	m := &metricsFile{written: map[string]bool{}}
	m.addRun(r)
	m.addCounters(r)
	m.addDistribution(r, "latency", "Start of work minus deadline; in a poll, the gap between readings")
	m.addDistribution(r, "wake", "Wake-up minus the time asked for")
	m.addDistribution(r, "work", "How long the work took")
	m.addDistribution(r, "finish", "End of work minus deadline")
	m.addDistribution(r, "interval", "From the start of a watched thread's cycle to that of the next")
	if r.Ending == jitter.Running {
		m.addRecentMax(r.Threads, ms.last)
	} else { // this final update may replace the previous one before it is scraped, so it covers that period too
		m.addRecentMax(r.Threads, ms.beforeLast)
	}
	if r.Ranking != nil {
		ranking := fixedThresholdRanking(r)
		m.addCulprits(ranking.Threshold, ms.culprits.next(ranking.Culprits))
	}
	_, err := io.WriteString(w, m.text.String())
	return err
}

// A metricsFile builds the text of one update.
type metricsFile struct {
	text    strings.Builder
	name    string          // the name of the current metric family
	heading string          // the current family's HELP and TYPE lines; "" once they are written
	written map[string]bool // the series written so far; a duplicate, as from a repeated limit, would make the file invalid
}

// family begins a metric family of the Prometheus type kind. Nothing is written unless a series follows.
func (m *metricsFile) family(name, kind, help string) {
	m.name = "jitter_" + name
	m.heading = fmt.Sprintf("# HELP %s %s.\n# TYPE %s %s\n", m.name, help, m.name, kind)
}

// add writes a series of the current family. suffix is "_bucket", "_sum" or "_count" for a histogram, and otherwise "".
func (m *metricsFile) add(suffix string, value any, labels ...string) {
	series := m.name + suffix
	if len(labels) > 0 {
		series += "{" + strings.Join(labels, ",") + "}"
	}
	if m.written[series] {
		return
	}
	m.written[series] = true
	fmt.Fprintf(&m.text, "%s%s %v\n", m.heading, series, value)
	m.heading = ""
}

var metricEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func metricLabel(name, value string) string {
	return name + `="` + metricEscapes.Replace(strings.ToValidUTF8(value, "\uFFFD")) + `"`
}

func seconds(n jitter.Nanos) string {
	return strconv.FormatFloat(float64(n)/float64(time.Second), 'f', -1, 64)
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (m *metricsFile) addRun(r *jitter.Result) {
	m.family("verdict", "gauge", "1 for the verdict so far, which is incomplete or fail while the run lasts")
	for _, v := range []jitter.Verdict{jitter.Pass, jitter.Fail, jitter.Incomplete, jitter.None} {
		m.add("", oneIf(r.Verdict == v), metricLabel("verdict", string(v)))
	}
	m.family("limit_broken", "gauge", "1 if the limit is broken, and 0 if it has held so far")
	for _, j := range r.Limits {
		if j.Verdict != jitter.Incomplete {
			m.add("", oneIf(j.Verdict == jitter.Fail), metricLabel("limit", j.Limit.String()))
		}
	}
	m.family("running", "gauge", "1 if the run had not ended when this was written")
	m.add("", oneIf(r.Ending == jitter.Running))
	m.family("start_time_seconds", "gauge", "When the run began, since the Unix epoch")
	if !r.Start.IsZero() {
		m.add("", r.Start.Unix())
	}
	m.family("measured_seconds_total", "counter", "The length of the run so far")
	if r.Duration.Known() {
		m.add("", seconds(r.Duration))
	}
	m.family("setting_info", "gauge", "A setting that the run obtained")
	m.addInfo(r.Obtained)
	m.family("label_info", "gauge", "A label that the run was given")
	m.addInfo(r.Labels)
}

// addInfo writes a series for each entry of values, with the labels "key" and "value". The key is not used as a label's name, since
// Prometheus restricts the characters in those.
func (m *metricsFile) addInfo(values map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		m.add("", 1, metricLabel("key", key), metricLabel("value", values[key]))
	}
}

func (m *metricsFile) addCounters(r *jitter.Result) {
	counter := func(name, help string, of func(*jitter.Thread) jitter.Count) {
		m.family(name, "counter", help)
		for i := range r.Threads {
			count := of(&r.Threads[i])
			if count.Known() {
				m.add("", int64(count), metricLabel("thread", r.Threads[i].Name))
			}
		}
	}
	counter("cycles_total", "Deadlines served; in a poll, readings", func(t *jitter.Thread) jitter.Count { return t.Cycles })
	if r.Sampling.Deadlines != jitter.DeadlinesNone {
		counter("missed_total", "Deadlines that passed unserved", func(t *jitter.Thread) jitter.Count { return t.Missed })
	}
	counter("overruns_total", "Cycles whose work ended after the next deadline", func(t *jitter.Thread) jitter.Count { return t.Overruns })
	counter("dropped_total", "Cycles that are in no histogram", func(t *jitter.Thread) jitter.Count { return t.Dropped })
	counter("interruptions_total", "A poll's gaps of a microsecond or more", func(t *jitter.Thread) jitter.Count {
		return pollingOf(t).Interruptions
	})
}

func (m *metricsFile) addDistribution(r *jitter.Result, name, help string) {
	m.family(name+"_seconds", "histogram", help)
	for _, t := range r.Threads {
		d := t.Distribution(name)
		if d != nil && len(d.Histogram) > 0 {
			m.addHistogram(d.Histogram, metricLabel("thread", t.Name))
		}
	}
	m.family(name+"_max_seconds", "gauge", "The maximum of "+name+" since the run began")
	for _, t := range r.Threads {
		d := t.Distribution(name)
		if d != nil && d.Max.Known() {
			m.add("", seconds(d.Max), metricLabel("thread", t.Name))
		}
	}
}

// addHistogram writes h as a Prometheus histogram, with threadLabel on each series. The bucket bounds run from 1 µs to 5 s in steps
// of 1, 2 and 5. They are fixed, so that the histograms of several machines can be added.
func (m *metricsFile) addHistogram(h jitter.Histogram, threadLabel string) {
	var count int64
	rest := h
	for decade := time.Microsecond; decade <= time.Second; decade *= 10 {
		for _, step := range []time.Duration{1, 2, 5} {
			bound := jitter.Nanos(decade * step)
			for len(rest) > 0 && rest[0].High() <= bound {
				count += rest[0].Count
				rest = rest[1:]
			}
			m.add("_bucket", count, threadLabel, metricLabel("le", seconds(bound)))
		}
	}
	m.add("_bucket", h.Total(), threadLabel, metricLabel("le", "+Inf"))

	// The sum comes from the buckets, not from the mean. The mean is rounded, so a sum made from it could decrease between updates,
	// which Prometheus would treat as a counter reset.
	var sum float64
	for _, b := range h {
		sum += float64(b.Low+b.High()) / 2 * float64(b.Count)
	}
	m.add("_sum", sum/float64(time.Second), threadLabel)
	m.add("_count", h.Total(), threadLabel)
}
