package importer

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/jitter"
)

var (
	histUnit     = regexp.MustCompile(`^# Time unit is \w+ \(([nu]s)\)$`)
	histDuration = regexp.MustCompile(`^# Duration:\s*` + timerlatClock + `$`)
	histHeading  = regexp.MustCompile(`^(IRQ|Thr|Usr)-(\d+)$`)
	histFooter   = regexp.MustCompile(`^(over|count|min|avg|max):([\s\d.-]+)$`)
	histAll      = regexp.MustCompile(`^ALL:((?:\s+(?:IRQ|Thr|Usr))+)$`)

	unitNamed = map[string]jitter.Nanos{"ns": nanosecond, "us": microsecond}
)

// A timerlatTable is the output of rtla timerlat hist. The headings, rows and footers are stored without their first field (the
// label).
type timerlatTable struct {
	timerlatRun
	headings []string            // the heading of each column: a stage and a CPU, such as IRQ-002 or Thr-002
	indexes  []int64             // the lower edge of each row's bucket, in the file's unit
	rows     [][]string          // for each row, the count in each column
	footer   map[string][]string // the figures of each footer line, by its name, such as "max"

	// Newer versions of rtla add a summary of all CPUs. These are its headings and footer lines.
	allHeadings []string
	allFooter   map[string][]string
}

func readTimerlatHist(text []byte) (*jitter.Result, error) {
	t := timerlatTable{footer: map[string][]string{}, allFooter: map[string][]string{}}
	t.duration = unknown
	s, err := timerlatRules.read(text, t.readLine)
	switch {
	case err != nil:
		return nil, err
	case t.unit == 0:
		return nil, errors.New(`the line "# Time unit" is missing or damaged`)
	case t.headings == nil:
		return nil, errors.New(`the line "Index" is missing or damaged; run it without --no-index`)
	}
	for _, name := range []string{"over", "count", "min", "avg", "max"} {
		if t.footer[name] == nil {
			return nil, fmt.Errorf(`there is no whole line "%s:": it is damaged or cut short, or ran with --no-summary`, name)
		}
	}
	if err := t.convertColumns(); err != nil {
		return nil, err
	}
	t.compareWithAll()
	return t.result(s)
}

func (t *timerlatTable) readLine(line string) (bool, error) {
	fields := strings.Fields(line)
	unit := histUnit.FindStringSubmatch(line)
	clock := histDuration.FindStringSubmatch(line)
	switch {
	case (unit != nil || clock != nil) && t.headings != nil:
		return false, errMultipleResults
	case unit != nil:
		t.unit = unitNamed[unit[1]]
		return true, nil
	case clock != nil:
		t.duration = parseTimerlatClock(clock[1:])
		return true, nil
	case fields[0] == "Index" && len(fields) > 1 && histHeading.MatchString(fields[1]):
		if t.headings != nil {
			return false, errMultipleResults
		}
		t.headings = fields[1:]
		return true, nil
	case t.headings == nil:
		return false, nil
	case histAll.MatchString(line) && t.allHeadings == nil:
		t.allHeadings = fields[1:]
		return true, nil
	case len(t.footer) == 0 && isNumbers(line):
		return t.readRow(fields)
	}
	return t.readFooter(line) || t.readTrailer(line), nil
}

// isNumbers reports whether the line has only digits and spaces.
func isNumbers(line string) bool { return strings.Trim(line, "0123456789 \t") == "" }

func (t *timerlatTable) readRow(fields []string) (bool, error) {
	const indexWidth, countWidth = 6, 9
	if len(fields) == len(t.headings) && len(fields[0]) >= indexWidth+countWidth { // no space separates the index from the first count
		cut := len(fields[0]) - countWidth
		fields = slices.Concat([]string{fields[0][:cut], fields[0][cut:]}, fields[1:])
	}
	if len(fields) != 1+len(t.headings) {
		return false, nil
	}
	var f numberParser
	index := f.integer(fields[0])
	if len(t.indexes) > 0 && index <= t.indexes[len(t.indexes)-1] {
		return false, errors.New("the rows are out of order")
	}
	if len(t.rows)*len(t.headings) > maxCells {
		return false, errTooManyCells
	}
	t.indexes = append(t.indexes, index)
	t.rows = append(t.rows, fields[1:])
	return true, f.err
}

// readFooter stores line if it is the first footer line with its name, and reports whether it did. A count of nine digits leaves
// no space after the name.
func (t *timerlatTable) readFooter(line string) bool {
	footer, headings := t.footer, t.headings
	if t.allHeadings != nil {
		footer, headings = t.allFooter, t.allHeadings
	}
	m := histFooter.FindStringSubmatch(line)
	if m == nil || footer[m[1]] != nil || len(strings.Fields(m[2])) != len(headings) {
		return false
	}
	footer[m[1]] = strings.Fields(m[2])
	return true
}

// convertColumns converts each column to a distribution, and stores it in t.cpus under its CPU and stage.
func (t *timerlatTable) convertColumns() error {
	if len(t.headings) > stages*rttests.MaxThreads {
		return errTooManyCells
	}
	var f numberParser
	width := t.maxBucketWidth()
	for i, heading := range t.headings {
		m := histHeading.FindStringSubmatch(heading)
		if m == nil {
			return fmt.Errorf("the column %.20q is of no kind that jitter knows", heading)
		}
		d, err := t.distribution(i, width)
		if err != nil {
			return fmt.Errorf("%.20s: %w", heading, err)
		}
		number := f.integer(m[2])
		if len(t.cpus) == 0 || t.cpus[len(t.cpus)-1].number != number {
			t.cpus = append(t.cpus, timerlatCPU{number: number})
		}
		place := &t.cpus[len(t.cpus)-1].stages[slices.Index(stageNames[:], m[1])]
		if *place != nil {
			return fmt.Errorf("the column %.20q comes twice", heading)
		}
		*place = &d
	}
	return f.err
}

// maxBucketWidth returns the largest bucket size that fits the indexes, as the file does not state it.
func (t *timerlatTable) maxBucketWidth() int64 {
	var width int64
	for _, index := range t.indexes {
		width = grid.GCD(width, index)
	}
	if width == 0 {
		return maxLatency
	}
	return width
}

// distribution returns the distribution in column i. width is the width of a bucket, in the file's unit.
func (t *timerlatTable) distribution(i int, width int64) (jitter.Distribution, error) {
	var f numberParser
	count := f.integer(t.footer["count"][i])
	c := column{overflows: f.integer(t.footer["over"][i]), wideCells: true}
	if count > 0 {
		c.min = f.integer(t.footer["min"][i])
		c.average = f.decimal(t.footer["avg"][i])
		c.max = f.integer(t.footer["max"][i])
	}
	for n, row := range t.rows {
		samples := f.integer(row[i])
		if samples > 0 {
			upperEdge := max(min(t.indexes[n]+width-1, c.max), t.indexes[n])
			c.cells = append(c.cells, cell{upperEdge, samples})
		}
	}
	if f.err != nil {
		return unmeasured, f.err
	}
	d, err := c.distribution(t.unit)
	switch {
	case err != nil:
		return d, err
	case int64(d.Count) != count:
		return d, fmt.Errorf("rows are missing or damaged: they have %d samples of %d", d.Count, count)
	case c.overflows > 0 && len(t.indexes) > 0 && c.max <= t.indexes[len(t.indexes)-1]:
		return d, fmt.Errorf("it has overflows, but its maximum of %d lies within the histogram", c.max)
	case c.overflows == 0 && count > 0 && c.cells[len(c.cells)-1].latency < c.max:
		return d, fmt.Errorf("its rows do not reach its maximum of %d", c.max)
	}
	return d, nil
}

// compareWithAll adds a doubt if the summary of all CPUs is damaged, or its maxima differ from those of the columns.
func (t *timerlatTable) compareWithAll() {
	for i, name := range t.allHeadings {
		if t.allFooter["max"] == nil {
			t.doubts.add("The summary of all CPUs is damaged or cut short, and a warning may have followed it.")
			return
		}
		t.compareMaximum(slices.Index(stageNames[:], name), t.allFooter["max"][i])
	}
}
