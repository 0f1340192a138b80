package importer

import (
	"errors"
	"regexp"

	"github.com/takt/takt/jitter"
)

// The figures that hwlatdetect prints once for each run. They index hwlatFigures and hwlatRun.stated.
const (
	hwlatDuration = iota
	hwlatThreshold
	hwlatWindow
	hwlatMax
	hwlatRecorded
	hwlatExceeding
	hwlatSMIs
)

var (
	hwlatFigures = [...]*regexp.Regexp{
		hwlatDuration:  regexp.MustCompile(`\btest duration\s+(\d+) seconds$`),
		hwlatThreshold: regexp.MustCompile(`^Latency threshold:\s*(\d+)us$`),
		hwlatWindow:    regexp.MustCompile(`^Sample window:\s*(\d+)us$`),
		hwlatMax:       regexp.MustCompile(`^Max Latency:\s*(?:(\d+)us|Below threshold)$`),
		hwlatRecorded:  regexp.MustCompile(`^Samples recorded:\s*(\d+)$`),
		hwlatExceeding: regexp.MustCompile(`^Samples exceeding threshold:\s*(\d+)$`),
		hwlatSMIs:      regexp.MustCompile(`^SMIs during run:\s*(\d+)$`),
	}
	// hwlatSample captures a sample's timestamp, which --time-format can make any text, and its inner and outer gaps.
	// delta is the time since the previous sample, and so is nan in the first.
	hwlatSample = regexp.MustCompile(
		`^ts: (.+?)(?:, delta:\s*(?:nan|-?[\d.]+))?, inner:\s*(\d+), outer:\s*(\d+)(?:, cpu:\s*\d+)?(?:, count:\s*\d+)?$`)

	hwlatRules = lineRules{
		ignored: anyOf(
			`^(?:detector: \w+|parameters:|Starting test|test finished)$`,
			`^(?:CPU list|Output File):\s+\S+$`,
			`^(?:Sample width|Non-sampling period):\s*\d+us$`,
			`^MTBF:\s*-?[\d.]+ seconds$`, // the mean time between gaps; it is negative if the wall clock was set back
			`^\d+ SMIs \w+ on cpu \d+$`,
			`^(?:report saved to \S+ \(\d+ samples\)|sample data \(\d+ samples\) written to \S+)$`,
			// From --debug.
			`^(?:enabling detector module|detector module enabled) \(threshold: \d+\)$`,
			`^retrying (?:en|dis)able of detector module ?\(\d+\)$`,
		),
		fragment: anyOf(`\b(?:inner|outer):\s*\d`, `\bts: \d`, `Max Latency:\s*\d`, `^\W*interrupted\b`, `interrupted$`),
	}
)

// A hwlatRun is the output of hwlatdetect. Its latencies are in microseconds.
type hwlatRun struct {
	stated        map[int]int64 // the figures read so far; "Below threshold" is stored as 0, as older versions print it
	samples       int64         // the number of sample lines
	longestSample int64         // the longest gap in any sample line
	interrupted   bool
}

// readHwlatdetect reads hwlatdetect's output. That tool polls the clock with interrupts off, so hardware or firmware causes every
// gap between readings. Each of the tool's sample windows becomes one cycle of the result.
func readHwlatdetect(text []byte) (*jitter.Result, error) {
	h := hwlatRun{stated: map[int]int64{}}
	s, err := hwlatRules.read(text, h.readLine)
	if err != nil {
		return nil, err
	}
	duration := seconds(float64(h.stated[hwlatDuration]))
	if !h.states(hwlatDuration) || !duration.Known() || !h.states(hwlatThreshold) || h.stated[hwlatWindow] == 0 {
		return nil, errors.New("its duration, its threshold or its sample window is missing or damaged")
	}
	threshold := jitter.Nanos(h.stated[hwlatThreshold]) * microsecond
	windows := jitter.Count(duration / (jitter.Nanos(h.stated[hwlatWindow]) * microsecond))
	r := newResult("hwlatdetect", jitter.Poll)
	r.Duration = duration
	r.Notes = []string{"hwlatdetect records only the hardware's gaps over " + threshold.String() +
		", in a part of each sample window. A reading here is one window. Judge it by hardware.max."}
	if h.interrupted || !h.states(hwlatMax) {
		r.Ending = jitter.Interrupted
		r.Duration = unknown
		windows = jitter.Count(max(h.samples, 1)) // only the windows with a sample are known to have elapsed
	}
	r.Threads = []jitter.Thread{h.thread(windows, threshold)}
	h.checkSummary(&s.doubts)
	return s.applyTo(r), nil
}

func (h *hwlatRun) states(figure int) bool {
	_, ok := h.stated[figure]
	return ok
}

func (h *hwlatRun) readLine(line string) (bool, error) {
	var f numberParser
	sample := hwlatSample.FindStringSubmatch(line)
	switch {
	case sample != nil && !hwlatRules.fragment.MatchString(sample[1]): // the timestamp must not hide a line that was joined to this one
		h.samples++
		h.longestSample = max(h.longestSample, f.integer(sample[2]), f.integer(sample[3]))
		return true, f.err
	case line == "interrupted":
		h.interrupted = true
		return true, nil
	}
	for figure, pattern := range hwlatFigures {
		m := pattern.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		if h.states(figure) {
			return false, errMultipleResults
		}
		h.stated[figure] = f.integer("0" + m[1])
		return true, f.err
	}
	return false, nil
}

func (h *hwlatRun) thread(windows jitter.Count, threshold jitter.Nanos) jitter.Thread {
	t := newThread("hardware", windows)
	t.Polling = &jitter.Polling{
		Counter: "hwlat", Interruptions: unknown, Lost: unknown, HardwareGaps: unknown, SMIs: unknown,
		UnexplainedMax: threshold, // hwlatdetect does not record shorter gaps
	}
	longest := jitter.Nanos(max(h.stated[hwlatMax], h.longestSample)) * microsecond
	if longest > 0 && longest >= threshold {
		t.Cycles = max(t.Cycles, 1)
		t.Latency.Max = longest
		t.Polling.HardwareMax = longest
		t.Polling.UnexplainedMax = 0
	}
	t.Latency.Count = t.Cycles
	if h.states(hwlatSMIs) {
		t.Polling.SMIs = jitter.Count(h.stated[hwlatSMIs])
	}
	return t
}

// checkSummary adds a doubt to d if the stated maximum is missing or contradicts the samples. The list of samples may be
// incomplete, because people shorten it.
func (h *hwlatRun) checkSummary(d *doubts) {
	longest := h.stated[hwlatMax]
	counted := h.stated[hwlatRecorded] > 0 || h.stated[hwlatExceeding] > 0
	switch {
	case !h.states(hwlatMax):
		d.add(`The file has no whole line "Max Latency", so its figures are of a part of the run.`)
	case h.longestSample > longest:
		d.add(`A sample of %dµs is above the line "Max Latency".`, h.longestSample)
	case counted && longest < h.stated[hwlatThreshold]:
		d.add(`The file counts samples over the threshold, but the line "Max Latency" is below it.`)
	}
}
