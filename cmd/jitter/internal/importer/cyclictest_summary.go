package importer

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/jitter"
)

// summaryFigures matches one thread's line in cyclictest's default output (the summary), after the "T:".
const summaryFigures = `(?P<thread>\d+)\s*\(\s*(?P<id>\d+)\)\s*(?:A:\s*-?\d+\s+)?P:\s*\d+\s+I:\s*(?P<interval>\d+)\s+` +
	`C:\s*(?P<cycles>\d+)\s+Min:(?P<min>\s*\d+)\s+Act:\s*(?P<newest>-?\d+)\s+Avg:\s*(?P<average>\d+)\s+Max:(?P<max>\s*\d+)` +
	`(?:\s+SMI:\s*\d+)?`

var (
	summaryStart = regexp.MustCompile(`\bT:\s*\d+\s*\(`)
	// On a screen, the echo of a ^C may have taken the place of the "T:".
	summaryLine = regexp.MustCompile(`(?m)(?:T:|\^C|^)\s*` + summaryFigures)
)

func isSummary(text []byte) bool {
	return bytes.Contains(text, []byte("Act:")) && summaryLine.Match(text)
}

// A summaryScreen holds cyclictest's summary while it is being read. Without -q, cyclictest redraws the summary again and again;
// each drawing is a frame. Only the newest line of each thread is kept.
type summaryScreen struct {
	threads []summaryRow
	inFrame int // how many threads the newest frame has listed in order from thread 0; absent if the order broke
}

// A summaryRow is one thread's line. There is no histogram, so column.overflows holds the number of cycles.
type summaryRow struct {
	column
	id       string // the thread's TID
	interval int64  // the thread's period, in microseconds
}

// readSummary reads cyclictest's default output, a line for each thread. If text has several frames, it uses the last.
func readSummary(text []byte, unit jitter.Nanos) (*jitter.Result, error) {
	var sc summaryScreen
	s, err := cyclictestRules.read(text, sc.readLine)
	if err != nil {
		return nil, err
	}
	if len(sc.threads) == 0 || sc.inFrame != len(sc.threads) {
		return nil, errors.New("the last frame of cyclictest's screen is damaged or cut short")
	}
	var columns []column
	var intervals []int64
	for _, t := range sc.threads {
		columns = append(columns, t.column)
		intervals = append(intervals, t.interval)
	}
	r, err := convertText(columns, unit)
	if err != nil {
		return nil, err
	}
	sc.checkStalls(&s.doubts)
	checkCycles(r, s, intervals)
	return finishText(r, s, text, unknownEndingNote), nil
}

func (sc *summaryScreen) readLine(line string) (bool, error) {
	m := summaryLine.FindStringSubmatch(line)
	switch {
	case m == nil && summaryStart.MatchString(line):
		return false, fmt.Errorf("cyclictest's line %.30q is damaged or cut short", line)
	case m == nil:
		return false, nil
	}
	if err := sc.add(func(name string) string { return m[summaryLine.SubexpIndex(name)] }); err != nil {
		return false, err
	}
	// A log may put any prefix before a line. But the line is not understood if the extra text looks like a warning or more figures.
	before, after, _ := strings.Cut(line, m[0])
	rest := before + " " + after
	return !digit.MatchString(after) && !warningWord.MatchString(rest) && !cyclictestRules.fragment.MatchString(rest), nil
}

// add records a thread's line. part(name) returns the named submatch of summaryFigures.
func (sc *summaryScreen) add(part func(name string) string) error {
	const minWidth, maxWidth = 7, 8 // cyclictest pads Min and Max to these widths
	var f numberParser
	integer := func(name string) int64 { return f.integer(strings.TrimSpace(part(name))) }
	number := int(min(integer("thread"), rttests.MaxThreads))
	t := summaryRow{id: part("id"), interval: integer("interval")}
	// There is no histogram, so every cycle counts as an overflow.
	t.column = column{
		overflows: integer("cycles"), min: integer("min"), average: float64(integer("average")), max: integer("max"),
		cpu: absent, missed: absent,
	}
	lacksDigits := len(part("min")) == minWidth && len(part("max")) < maxWidth
	newestAboveMax := !strings.HasPrefix(part("newest"), "-") && integer("newest") > t.max
	switch {
	case f.err != nil:
		return f.err
	case lacksDigits || newestAboveMax:
		return fmt.Errorf("the maximum of thread %d is damaged or cut short", number)
	case number > len(sc.threads) || number == rttests.MaxThreads:
		return fmt.Errorf("cyclictest's line for thread %d is missing", len(sc.threads))
	case number == len(sc.threads):
		sc.threads = append(sc.threads, t)
	case !t.follows(sc.threads[number]):
		return errMultipleResults
	}
	sc.threads[number] = t
	if number == 0 || number == sc.inFrame {
		sc.inFrame = number + 1
	} else {
		sc.inFrame = absent
	}
	return nil
}

// follows reports whether t can be a later line of the thread that printed earlier.
func (t summaryRow) follows(earlier summaryRow) bool {
	return earlier.overflows == 0 || (t.id == earlier.id && t.overflows >= earlier.overflows && t.max >= earlier.max)
}

// checkStalls adds a doubt to d for each thread that stopped waking. cyclictest draws the screen without waiting for a stalled
// thread, so no figure shows the stall.
func (sc *summaryScreen) checkStalls(d *doubts) {
	var length float64 // a lower bound on the run's length, in seconds
	for _, t := range sc.threads {
		length = max(length, float64(t.overflows)*float64(t.interval)/1e6)
	}
	for number, t := range sc.threads {
		longestCycle := float64(t.interval) + t.average + 1 // an upper bound on the mean length of a cycle, in microseconds
		if fallsBehind(float64(t.overflows)*longestCycle/1e6, length) {
			d.add("Thread %d has too few cycles for a run as long as the others', so it stalled.", number)
		}
	}
}
