package importer

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/dropin"
	"github.com/takt/takt/jitter"
)

var (
	summaryStart = regexp.MustCompile(`\bT:\s*\d+\s*\(`)
	summaryLine  = regexp.MustCompile(`\bT:\s*(\d+)\s*\(\s*(\d+)\)\s*(?:A:\s*-?\d+\s+)?P:\s*\d+\s+I:\s*\d+\s+` +
		`C:\s*(\d+)\s+Min:\s*(\d+)\s+Act:\s*-?\d+\s+Avg:\s*(\d+)\s+Max:(\s*\d+)(\s|$)`)
)

func isSummary(text []byte) bool {
	return bytes.Contains(text, []byte("Act:")) && summaryLine.Match(text)
}

// readSummary reads cyclictest's default output, a line for each thread. Of a redrawn screen it keeps the last frame.
func readSummary(text []byte, unit jitter.Nanos) (*jitter.Result, error) {
	var columns []column
	var ids []string
	var f figures
	last := 0
	for line := range strings.Lines(string(text)) {
		m := summaryLine.FindStringSubmatch(line)
		if m == nil && !summaryStart.MatchString(line) {
			continue
		}
		if m == nil || (m[7] == "" && len(m[6]) < sampleWidth) {
			return nil, fmt.Errorf("cyclictest's line %.30q is damaged or cut short", strings.TrimSpace(line))
		}
		last = int(min(f.whole(m[1]), dropin.MaxThreads))
		// With no histogram, every cycle lies outside it.
		c := column{overflows: f.whole(m[3]), min: f.whole(m[4]), average: f.decimal(m[5]), cpu: absent, missed: absent}
		c.max = f.whole(strings.TrimSpace(m[6]))
		switch {
		case last > len(columns) || last == dropin.MaxThreads:
			return nil, fmt.Errorf("cyclictest's line for thread %d is missing", len(columns))
		case last == len(columns):
			columns = append(columns, c)
			ids = append(ids, m[2])
		case columns[last].overflows > 0 && (ids[last] != m[2] || c.overflows < columns[last].overflows || c.max < columns[last].max):
			return nil, errSeveral
		default:
			columns[last] = c
			ids[last] = m[2]
		}
	}
	if f.err != nil {
		return nil, f.err
	}
	if len(columns) == 0 || last != len(columns)-1 {
		return nil, errors.New("the last frame of cyclictest's screen is cut short")
	}
	r, err := convertText(columns, unit, text)
	if err != nil {
		return nil, err
	}
	r.Judge()
	return r, nil
}

// convertText is convert for cyclictest's text, which states no unit, and no ending but that at -b.
func convertText(columns []column, unit jitter.Nanos, text []byte) (*jitter.Result, error) {
	unit, err := unitOf(columns, unit)
	if err != nil {
		return nil, err
	}
	r, err := convert(columns, unit)
	if err != nil {
		return nil, err
	}
	if bytes.Contains(text, []byte("# Break value:")) {
		r.Ending = jitter.Broke
	} else {
		r.Notes = append(r.Notes, noEnding)
	}
	return r, nil
}
