package importer

import (
	"bytes"
	"regexp"

	"github.com/takt/takt/jitter"
)

// noTraceMark matches rt-tests' warnings that it cannot write markers to ftrace. This does not affect the figures.
const noTraceMark = `^WARN: (?:debug fs not mounted|could not mount debugfs|tracing_enabled or tracing_on not found|` +
	`unable to open (?:trace_marker|tracing_on) file)`

// cyclictestRules apply to all of cyclictest's text. The tool may print one run in several forms (summary, stream, histogram).
// Each form has its own reader, which ignores the intact lines of the other forms.
var cyclictestRules = lineRules{
	ignored: anyOf(
		// Before the run.
		`# /dev/cpu_dma_latency set to \d+us$`,
		`^(?:WARN: |cyclictest: |# )[^:]*(?:WARN: [^:]*)?cpu_dma_latency`,
		`^(?:(?:WARN|INFO): )?(?:(?:Max|Online) CPUs = \d+|Using \d+ cpus\.|Using clock_nanosleep)$`,
		`^(?:(?:WARN|INFO): )?Thread \d+ (?:Interval: \d+|using cpu \d+\.)$`,
		`^(?:WARN: )?(?:defaulting realtime priority to \d+|policy and priority don't match: setting policy to SCHED_FIFO)$`,
		`^WARN: (?:-[at] ignored due to .*|-S overrides -a and -t|distance is ignored and set to 0, if histogram enabled)$`,
		`^WARN: (?:High resolution timers not available|(?:reported|measured) clock resolution.*)$`,
		`^cyclictest V \d+\.\d+$`,
		noTraceMark,
		// The summary.
		`loadavg: [\d. /]+$`,
		`^# cyclictest current status:$`,
		`^#-+$`,
		`^(?:T:)?\s*`+summaryFigures+`$`,
		`^(?:T:\s*\d+ Spike:\s*\d+: TS:\s*\d+|spikes = \d+)$`,
		// The stream and the histogram.
		`^`+regexp.QuoteMeta(samplesMark)+`$`,
		`^\d{6,7}(?:\s+\d{6,})+$`,
		`^# Histogram(?: Overflow at cycle number:)?$`,
		`^# (?:Total|(?:Min|Avg|Max) Latencies|Histogram Overflows|SMIs|Thread Ids|Break thread|Break value):[\s\d]+$`,
		`^# Thread \d+:[\s\d]*(?:# \d+ others)?$`,
		// jitter cyclictest's standard error.
		`^# (?:Missed Deadlines|Forced Rests):[\s\d]+$`,
	),
	fragment: anyOf(
		`\bT:\s*\d+\s*\(`, `\bAct:\s*\d`, `\bAvg:\s*\d+\s+Max:`, // of the summary
		`^\d+: {2,}\d+(?::|$)`, `\d: {2,}\d+: {2,}\d`, // of the stream
		`(?:Latencies|Overflows|Dropped Samples|Break \w+):\s*\d`, // of the histogram
	),
	timedCommand: regexp.MustCompile(`\bcyclictest\b.*\s(?:-[mnqsuvxMNS]*[Dl]|--duration|--loops)[= ]?[1-9]`),
	anyCommand:   regexp.MustCompile(`\bcyclictest(?:\s|$)`),
}

// finishText sets the ending and the verdict of r, and returns r. r was read from text, and s is the [scan] of that text. If text
// does not show how the run ended, finishText adds note to r.
func finishText(r *jitter.Result, s *scan, text []byte, note string) *jitter.Result {
	switch {
	case bytes.Contains(text, []byte("# Break ")): // a latency over the threshold of -b ended the run
		r.Ending = jitter.Broke
	case s.cutShort():
		r.Ending = jitter.Interrupted
		r.Notes = append(r.Notes, "The run was ended by ^C, though its command line gives it a length.")
	case r.Ending == jitter.Complete:
		r.Notes = append(r.Notes, note)
	}
	return s.applyTo(r)
}

// convertText is [convert] for cyclictest's text, which states no unit. It first checks unit, or chooses it, with [unitOf].
func convertText(columns []column, unit jitter.Nanos) (*jitter.Result, error) {
	unit, err := unitOf(columns, unit)
	if err != nil {
		return nil, err
	}
	return convert(columns, unit)
}

// readNothing is a callback for [lineRules.read] that understands no line.
func readNothing(string) (bool, error) { return false, nil }
