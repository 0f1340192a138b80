package importer

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/dropin"
	"github.com/takt/takt/jitter"
)

var timerlatDuration = regexp.MustCompile(`# Duration:\s*(\d+) (\d\d):(\d\d):(\d\d)`)

// A timerlatTable is the output of rtla timerlat hist. No row has its first field.
type timerlatTable struct {
	headings []string // such as IRQ-002 and Thr-002
	indexes  []int64
	rows     [][]string
	footer   map[string][]string
}

var timerlatFooter = []string{"over:", "count:", "min:", "avg:", "max:"}

// readTimerlat takes the latency of each CPU's thread as its wake.
func readTimerlat(text []byte) (*jitter.Result, error) {
	var unit jitter.Nanos
	switch {
	case bytes.Contains(text, []byte("Time unit is microseconds")):
		unit = microsecond
	case bytes.Contains(text, []byte("Time unit is nanoseconds")):
		unit = nanosecond
	default:
		return nil, errors.New("the line with its time unit is missing; run it without --no-header")
	}
	table, err := readTimerlatTable(string(text))
	if err != nil {
		return nil, err
	}
	r := newResult("rtla timerlat", "timerlat")
	r.Notes = []string{"Wake is the latency of timerlat's thread. The file does not record missed deadlines.", noEnding}
	var f figures
	for i, heading := range table.headings {
		cpu, ok := strings.CutPrefix(heading, "Thr-")
		if !ok {
			continue
		}
		wake, err := table.distribution(i, unit)
		if err != nil {
			return nil, fmt.Errorf("%.20s: %w", heading, err)
		}
		t := newThreadOn(f.whole(cpu), wake.Count)
		t.Wake = wake
		r.Threads = append(r.Threads, t)
	}
	if len(r.Threads) == 0 || len(r.Threads) > dropin.MaxThreads {
		return nil, errors.New("it needs a column Thr for each CPU; run it without --no-thread")
	}
	m := timerlatDuration.FindStringSubmatch(string(text))
	if m != nil {
		r.Duration = seconds(((f.decimal(m[1])*24+f.decimal(m[2]))*60+f.decimal(m[3]))*60 + f.decimal(m[4]))
	}
	if bytes.Contains(text, []byte("hit stop tracing")) {
		r.Ending = jitter.Broke
	}
	r.Judge()
	return r, f.err
}

func readTimerlatTable(text string) (*timerlatTable, error) {
	t := &timerlatTable{footer: map[string][]string{}}
	var f figures
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		switch {
		case len(fields) == 0:
		case fields[0] == "Index" && t.headings != nil:
			return nil, errSeveral
		case fields[0] == "Index":
			t.headings = fields[1:]
		case t.headings == nil || t.footer["max:"] != nil: // a summary of all CPUs may follow
		case len(fields) != 1+len(t.headings):
		case slices.Contains(timerlatFooter, fields[0]):
			t.footer[fields[0]] = fields[1:]
		case strings.Trim(fields[0], "0123456789") == "":
			t.indexes = append(t.indexes, f.whole(fields[0]))
			t.rows = append(t.rows, fields[1:])
		}
	}
	for _, name := range timerlatFooter {
		if t.footer[name] == nil {
			return nil, fmt.Errorf("there is no whole line %q; it needs its index and its summary", name)
		}
	}
	if !slices.IsSorted(t.indexes) {
		return nil, errors.New("its rows are out of order")
	}
	return t, f.err
}

// widestBucket returns the largest bucket size that fits the indexes, as the file does not state it.
func (t *timerlatTable) widestBucket() int64 {
	var width int64
	for _, index := range t.indexes {
		for index != 0 {
			width, index = index, width%index
		}
	}
	if width == 0 {
		return maxLatency
	}
	return width
}

func (t *timerlatTable) distribution(i int, unit jitter.Nanos) (jitter.Distribution, error) {
	var f figures
	count := f.whole(t.footer["count:"][i])
	c := column{overflows: f.whole(t.footer["over:"][i]), loose: true}
	if count > 0 {
		c.min = f.whole(t.footer["min:"][i])
		c.average = f.decimal(t.footer["avg:"][i])
		c.max = f.whole(t.footer["max:"][i])
	}
	width := t.widestBucket()
	for n, row := range t.rows {
		samples := f.whole(row[i])
		if samples > 0 {
			upperEdge := max(min(t.indexes[n]+width-1, c.max), t.indexes[n])
			c.cells = append(c.cells, cell{upperEdge, samples})
		}
	}
	if f.err != nil {
		return unmeasured, f.err
	}
	d, err := c.distribution(unit)
	if err == nil && int64(d.Count) != count {
		err = fmt.Errorf("rows are missing or damaged: they have %d samples of %d", d.Count, count)
	}
	return d, err
}
