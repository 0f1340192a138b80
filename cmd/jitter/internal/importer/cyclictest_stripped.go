package importer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/takt/takt/jitter"
)

// strippedRow matches a row of cyclictest's histogram: the bucket's latency, and a count for each column.
var strippedRow = regexp.MustCompile(`^\d{6,7}(\s+\d{6,})+$`)

// readStripped reads a cyclictest histogram from which the "#" lines were removed. Those lines held the overflows and the maximum,
// which are therefore unknown.
func readStripped(text []byte, unit jitter.Nanos) (*jitter.Result, error) {
	t := histogramTable{lastBucket: -1}
	s, err := cyclictestRules.read(text, func(line string) (bool, error) {
		if !strippedRow.MatchString(line) && (t.columns == nil || !isRow(line) || strings.ContainsAny(line, ":-")) {
			return false, nil
		}
		return true, t.readRow(line)
	})
	if err != nil {
		return nil, err
	}
	if t.columns == nil {
		return nil, errUnknownFormat
	}
	columns := t.columns
	if endsWithSum(columns) {
		columns = columns[:len(columns)-1]
	}
	for i := range columns {
		c := &columns[i]
		*c = column{cells: c.cells, min: maxCount, cpu: absent, missed: absent, wideCells: true}
		if len(c.cells) > 0 {
			c.min = c.cells[0].latency
			c.max = c.cells[len(c.cells)-1].latency
			c.average = float64(c.max) // only unitOf uses this; the mean is set to unknown below
		}
	}
	r, err := convertText(columns, unit)
	if err != nil {
		return nil, err
	}
	for i := range r.Threads {
		thread := &r.Threads[i]
		thread.Dropped = unknown
		thread.Wake.Mean = unknown
		thread.Wake.Max = unknown
		setPercentiles(&thread.Wake)
	}
	r.Notes = append(r.Notes, "The histogram has lost its comments, so its overflows and its maximum are unknown. "+
		"The percentiles are those of its rows: they can break a limit, and cannot pass one.")
	return finishText(r, s, text, unknownEndingNote), nil
}

// endsWithSum reports whether the last column is the sum of several others, as with -H.
func endsWithSum(columns []column) bool {
	last := len(columns) - 1
	sum := map[int64]int64{}
	for _, c := range columns[:last] {
		for _, cell := range c.cells {
			sum[cell.latency] += cell.count
		}
	}
	differs := func(c cell) bool { return sum[c.latency] != c.count }
	return last > 1 && len(sum) == len(columns[last].cells) && !slices.ContainsFunc(columns[last].cells, differs)
}
