package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/dropin"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/ticker"
)

// isCyclictestJSON reports whether a JSON object is cyclictest's.
func isCyclictestJSON(text []byte) bool {
	return bytes.Contains(text, []byte(`"file_version"`)) && !bytes.Contains(text, []byte(`"threads"`))
}

// mend makes JSON of what cyclictest writes: it does not escape its command line,
// and the average of no samples is nan.
func mend(text []byte) (mended []byte) {
	for line := range bytes.Lines(text) {
		switch key, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(`": `)); {
		case string(key) == `"cmdline:` && len(value) >= 3 && !json.Valid(value[:len(value)-1]):
			quoted, _ := json.Marshal(string(value[1 : len(value)-2]))
			line = fmt.Appendf(nil, "%s\": %s,\n", key, quoted)
		case string(key) == `"avg` && bytes.Contains(value, []byte("nan")):
			line = []byte("\"avg\": 0,\n")
		}
		mended = append(mended, line...)
	}
	return mended
}

// readCyclictestJSON reads the output of --json. Whatever follows it is ignored.
func readCyclictestJSON(text []byte) (*jitter.Result, error) {
	if bytes.Count(text, []byte(":")) > mostCells {
		return nil, errors.New("the histogram is larger than any that cyclictest writes")
	}
	var d dropin.Document
	err := json.NewDecoder(bytes.NewReader(mend(text))).Decode(&d)
	switch {
	case d.FileVersion > 1:
		return nil, fmt.Errorf("cyclictest's file version %d is newer than the version 1 that this program reads", d.FileVersion)
	case err != nil:
		return nil, err
	case d.Count == 0 || d.Count > dropin.MaxThreads || len(d.Threads) != d.Count:
		return nil, fmt.Errorf("it has %d threads, and says that it has %d", len(d.Threads), d.Count)
	}
	columns := make([]column, d.Count)
	for i := range columns {
		if columns[i], err = columnOf(d.Threads[int64(i)]); err != nil {
			return nil, fmt.Errorf("thread %d: %w", i, err)
		}
	}
	r, err := convert(columns, map[bool]jitter.Nanos{false: 1000, true: 1}[d.Nanoseconds != 0])
	if err == nil {
		describe(r, &d)
	}
	return r, err
}

func columnOf(t dropin.JSONThread) (c column, err error) {
	if c.average, err = t.Average.Float64(); err != nil || t.Cycles == nil || t.Min == nil || t.Max == nil {
		return c, errors.New("cycles, min, avg or max is missing")
	}
	c.overflows, c.min, c.max, c.cpu, c.missed = *t.Cycles, *t.Min, *t.Max, -1, -1
	for _, bucket := range slices.Sorted(maps.Keys(t.Histogram)) {
		if n := t.Histogram[bucket]; n != 0 {
			c.counts, c.overflows = append(c.counts, [2]int64{bucket, n}), c.overflows-n
		}
	}
	c.dropped = t.Dropped
	if t.CPU != nil {
		c.cpu = *t.CPU
	}
	if t.Missed != nil {
		c.missed = *t.Missed
	}
	return c, nil
}

// describe adds what the document says of the run and the machine.
func describe(r *jitter.Result, d *dropin.Document) {
	r.Tool, r.Command = "cyclictest "+d.Version, strings.Fields(d.Command)
	r.Machine = map[string]string{"host": d.System.Host, "kernel": d.System.Release, "kernel_build": d.System.Version}
	start, errStart := time.Parse(time.RFC1123Z, d.Start)
	end, errEnd := time.Parse(time.RFC1123Z, d.End)
	if errStart == nil && errEnd == nil && !end.Before(start) {
		r.Start, r.Duration = start.UTC(), jitter.Nanos(end.Sub(start))
	}
	if d.ReturnCode != 0 {
		r.Ending = jitter.Interrupted
	}
	r.Ending = cmp.Or(d.Ending, r.Ending)
	defer r.Judge()
	if len(r.Command) == 0 {
		return
	}
	o := dropin.ReadRequest(r.Command, len(r.Threads))
	plans := o.Threads
	for i, p := range plans {
		t := &r.Threads[i]
		t.Policy, t.Priority, t.Rate = p.Policy, jitter.Count(p.Priority), ticker.Every(p.Interval)
	}
	judgeEnding(r, o)
	r.Setup.Policy = plans[0].Policy
	r.Obtained["period"], r.Obtained["policy"], r.Obtained["priority"] = r.Threads[0].Rate.String(), string(plans[0].Policy), strconv.Itoa(plans[0].Priority)
}

// judgeEnding works out from the options whether the run reached its end, and how
// long it lasted at least: the times in the file are in whole seconds.
func judgeEnding(r *jitter.Result, o dropin.Request) {
	var least time.Duration
	var looped, broke bool
	for _, t := range r.Threads {
		periods := t.Cycles
		if t.Missed != jitter.Unknown {
			periods = t.Deadlines()
		}
		least = max(least, t.Rate.Offset(int64(periods)))
		looped = looped || (o.Loops > 0 && int64(t.Cycles) >= o.Loops)
		broke = broke || (o.BreakAbove > 0 && t.Cycles > 0 && t.Wake.Max.Duration() > o.BreakAbove)
	}
	known, clock := r.Duration != jitter.Unknown, r.Duration.Duration()
	switch {
	case broke:
		r.Ending = jitter.Broke
	case looped || r.Ending != jitter.Complete:
	case o.Duration > 0 && known && clock >= o.Duration && least > o.Duration/2: // each stall costs cycles
		least = o.Duration
	case o.Duration > 0 || o.Loops > 0:
		r.Ending = jitter.Interrupted
	}
	if known {
		r.Duration = jitter.Nanos(min(max(least, clock-time.Second), clock+time.Second))
	}
}
