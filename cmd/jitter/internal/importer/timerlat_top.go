package importer

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/jitter"
)

var (
	topHeading = regexp.MustCompile(`^` + timerlatClock + `\s*\|\s*IRQ Timer Latency \(([nu]s)\)` +
		`\s*\|\s*Thread Timer Latency \([nu]s\)(\s*\|\s*Ret user Timer Latency \([nu]s\))?$`)
	topRow  = regexp.MustCompile(`^(\d+) #(\d+)\s*\|([\s\d|-]*)$`)
	topRule = regexp.MustCompile(`^-+(?:\|-+)+$`)
	topAll  = regexp.MustCompile(`^ALL #(\d+)\s+e(\d\d?)\s*\|([\s\d|-]*)$`)
)

// A topScreen holds the output of rtla timerlat top. rtla redraws its table again and again; each drawing is a frame. Only the last
// frame is used, since the figures are cumulative.
type topScreen struct {
	timerlatRun
	stageCount int              // the number of stages (IRQ, thread, user) in each row; 0 before the first heading
	rows       []topCPU         // the rows of the current frame
	earlier    map[int64]topCPU // the newest row of each CPU in the frames before
	all        []string         // the current frame's row ALL, as matched by topAll; nil if not yet read
	expectAll  bool             // this version of rtla ends a frame with the row ALL
}

// A topCPU is one CPU's row. count is the number of timer interrupts.
type topCPU struct {
	number, count int64
	stages        []column
}

func readTimerlatTop(text []byte) (*jitter.Result, error) {
	t := topScreen{earlier: map[int64]topCPU{}}
	s, err := timerlatRules.read(text, t.readLine)
	if err != nil {
		return nil, err
	}
	if t.unit == 0 {
		return nil, errors.New(`the line with "IRQ Timer Latency" is damaged`)
	}
	for _, row := range t.rows {
		cpu, err := row.convert(t.unit)
		if err != nil {
			return nil, fmt.Errorf("CPU %d: %w", row.number, err)
		}
		t.cpus = append(t.cpus, cpu)
		delete(t.earlier, row.number)
	}
	if len(t.rows) == 0 || len(t.earlier) > 0 {
		return nil, errors.New("its last frame is damaged or cut short: the row of a CPU is missing")
	}
	t.compareWithAll()
	return t.result(s)
}

func (t *topScreen) readLine(line string) (bool, error) {
	heading := topHeading.FindStringSubmatch(line)
	row := topRow.FindStringSubmatch(line)
	all := topAll.FindStringSubmatch(line)
	switch {
	case heading != nil:
		return true, t.beginFrame(heading)
	case row != nil:
		return true, t.readRow(row)
	case all != nil && t.all == nil:
		t.all = all
		t.expectAll = true
	case topRule.MatchString(line):
		t.expectAll = true
	default:
		return t.readTrailer(line), nil
	}
	return true, nil
}

func (t *topScreen) beginFrame(heading []string) error {
	duration := parseTimerlatClock(heading[1:5])
	unit := unitNamed[heading[5]]
	if t.unit != 0 && (unit != t.unit || duration < t.duration || t.stopped) {
		return errMultipleResults
	}
	t.unit = unit
	t.duration = duration
	t.stageCount = stageUser
	if heading[6] != "" {
		t.stageCount = stages
	}
	for _, row := range t.rows {
		t.earlier[row.number] = row
	}
	t.rows = nil
	t.all = nil
	return nil
}

func (t *topScreen) readRow(m []string) error {
	var f numberParser
	row := topCPU{number: f.integer(m[1]), count: f.integer(m[2])}
	sections := strings.Split(m[3], "|")
	// A capture of the screen may begin in the middle of a frame, so the number of stages is not always known.
	if len(sections) > stages || (t.stageCount != 0 && len(sections) != t.stageCount) || lacksDigits(sections) {
		return fmt.Errorf("the row of CPU %d is damaged or cut short", row.number)
	}
	for _, section := range sections {
		c, err := readTopSection(section, row.count)
		if err != nil {
			return fmt.Errorf("CPU %d: %w", row.number, err)
		}
		row.stages = append(row.stages, c)
	}
	switch {
	case len(t.rows) > 0 && row.number <= t.rows[len(t.rows)-1].number:
		return fmt.Errorf("the row of CPU %d is out of order, or the heading of its frame is missing", row.number)
	case len(t.rows)+len(t.earlier) > 2*rttests.MaxThreads:
		return fmt.Errorf("there are more than %d CPUs", rttests.MaxThreads)
	case !row.follows(t.earlier[row.number]):
		return fmt.Errorf("the figures of CPU %d fall: %w", row.number, errMultipleResults)
	}
	t.rows = append(t.rows, row)
	return f.err
}

// lacksDigits reports whether the row made of sections was cut off within its last figure. This shows only if rtla's padding is
// intact.
func lacksDigits(sections []string) bool {
	const width = 40 // four figures, each with a space after it
	return len(sections[0]) == width && len(sections[len(sections)-1]) < width-len(" ")
}

// readTopSection parses section, the part of a row for one stage: the newest sample, the minimum, the average and the maximum.
// Dashes stand for no samples. count is the row's number of timer interrupts.
func readTopSection(section string, count int64) (column, error) {
	fields := strings.Fields(section)
	if len(fields) != 4 {
		return column{}, errors.New("its row is damaged or cut short")
	}
	if slices.Equal(fields, []string{"-", "-", "-", "-"}) {
		return column{}, nil
	}
	var f numberParser
	// There is no histogram, so every sample counts as an overflow.
	c := column{overflows: max(count, 1), min: f.integer(fields[1]), average: f.decimal(fields[2]), max: f.integer(fields[3])}
	if f.integer(fields[0]) > c.max {
		return c, fmt.Errorf("its newest sample is above its maximum of %d", c.max)
	}
	return c, f.err
}

// follows reports whether row can come after earlier in the same run.
func (row topCPU) follows(earlier topCPU) bool {
	for stage := range min(len(row.stages), len(earlier.stages)) {
		if row.stages[stage].max < earlier.stages[stage].max {
			return false
		}
	}
	return row.count >= earlier.count
}

func (row topCPU) convert(unit jitter.Nanos) (timerlatCPU, error) {
	cpu := timerlatCPU{number: row.number}
	for stage, c := range row.stages {
		d, err := c.distribution(unit)
		if err != nil {
			return cpu, err
		}
		cpu.stages[stage] = &d
	}
	return cpu, nil
}

// compareWithAll checks the row ALL against the CPUs' rows. rtla prints the count in ALL as at most six digits and a power of ten.
func (t *topScreen) compareWithAll() {
	if t.all == nil {
		if t.expectAll {
			t.doubts.add("The last frame lacks its row ALL, so it may be cut short.")
		}
		return
	}
	var f numberParser
	var count int64
	for _, row := range t.rows {
		count += row.count
	}
	for range f.integer(t.all[2]) {
		count /= 10
	}
	if count != f.integer(t.all[1]) {
		t.doubts.add("The count in the row ALL is not that of the CPUs shown, so a row is missing or damaged.")
	}
	for stage, section := range strings.SplitN(t.all[3], "|", stages) {
		fields := strings.Fields(section)
		if len(fields) > 0 {
			t.compareMaximum(stage, fields[len(fields)-1])
		}
	}
}
