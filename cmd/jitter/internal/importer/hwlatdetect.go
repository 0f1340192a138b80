package importer

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/takt/takt/jitter"
)

var (
	hwlatDuration  = regexp.MustCompile(`test duration\s+(\d+) seconds`)
	hwlatThreshold = regexp.MustCompile(`Latency threshold:\s*(\d+)us`)
	hwlatWindow    = regexp.MustCompile(`Sample window:\s*(\d+)us`)
	hwlatMax       = regexp.MustCompile(`Max Latency:\s*(?:(\d+)us|Below threshold)`)
	hwlatSMIs      = regexp.MustCompile(`SMIs during run:\s*(\d+)`)
	hwlatStopped   = regexp.MustCompile(`(?m)^\W*C?interrupted\s*$`)
)

// readHwlatdetect reads a poll with interrupts off, in which every gap is the hardware's. A cycle is one sample window.
func readHwlatdetect(text []byte) (*jitter.Result, error) {
	var f figures
	figure := func(line *regexp.Regexp) int64 {
		m := line.FindSubmatch(text)
		if m == nil || len(m[1]) == 0 {
			return absent
		}
		return f.whole(string(m[1]))
	}
	duration := seconds(float64(figure(hwlatDuration)))
	threshold := figure(hwlatThreshold)
	window := figure(hwlatWindow)
	longest := figure(hwlatMax)
	smis := figure(hwlatSMIs)
	switch {
	case f.err != nil:
		return nil, f.err
	case bytes.Count(text, []byte("Max Latency:")) > 1 || bytes.Count(text, []byte("Latency threshold:")) > 1:
		return nil, errSeveral
	case duration == unknown || threshold == absent || window <= 0 || longest == 0 || !hwlatMax.Match(text):
		return nil, errors.New(`it is damaged or cut short: it needs its parameters and its line "Max Latency"`)
	}
	t := newThread("hardware", jitter.Count(duration/(jitter.Nanos(window)*microsecond)))
	t.Latency.Count = t.Cycles
	t.Polling = &jitter.Polling{
		Counter: "hwlat", Interruptions: unknown, Lost: unknown, HardwareGaps: unknown, SMIs: unknown,
		UnexplainedMax: jitter.Nanos(threshold) * microsecond, // it does not record shorter gaps
	}
	if longest != absent {
		t.Cycles = max(t.Cycles, 1)
		t.Latency.Count = t.Cycles
		t.Latency.Max = jitter.Nanos(longest) * microsecond
		t.Polling.HardwareMax = t.Latency.Max
		t.Polling.UnexplainedMax = 0
	}
	if smis != absent {
		t.Polling.SMIs = jitter.Count(smis)
	}
	r := newResult("hwlatdetect", jitter.Poll)
	r.Threads = []jitter.Thread{t}
	r.Duration = duration
	r.Notes = []string{"hwlatdetect records only the hardware's gaps over " + (jitter.Nanos(threshold) * microsecond).String() +
		", in a part of each sample window. A reading here is one window. Judge it by hardware.max."}
	if hwlatStopped.Match(text) {
		r.Ending = jitter.Interrupted
		r.Duration = unknown
	}
	r.Judge()
	return r, nil
}
