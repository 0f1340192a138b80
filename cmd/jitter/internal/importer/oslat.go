package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/dropin"
	"github.com/takt/takt/jitter"
)

// An oslatCore is one CPU's figures, in microseconds that are rounded up.
type oslatCore struct {
	CPU       *int64          `json:"cpu"`
	Min       *int64          `json:"min"`
	Max       *int64          `json:"max"`
	Seconds   *float64        `json:"duration"`
	Histogram map[int64]int64 `json:"histogram"`
}

var (
	oslatRuntime  = regexp.MustCompile(`Total runtime:\s*(\d+) seconds`)
	oslatDuration = regexp.MustCompile(`\s(?:-[a-z]*D\s*|--duration[= ])(\d+)([smhdSMHD]?)`)
	oslatWidth    = regexp.MustCompile(`\s(-W|--bucket-width)`)
	oslatBucket   = regexp.MustCompile(`^(\d+) \(us\)$`)

	secondsIn = map[string]float64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}

	errOslatWidth = errors.New("only buckets of 1 µs can be read; run oslat without -W")
)

func readOslatText(text []byte) (*jitter.Result, error) {
	var cores []oslatCore
	var f figures
	for line := range strings.Lines(string(text)) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		rest, unit, _ := strings.Cut(rest, "(")
		fields := strings.Fields(rest)
		bucket := oslatBucket.FindStringSubmatch(name)
		var set func(c *oslatCore, figure string)
		switch {
		case name == "Core" && cores != nil:
			return nil, errSeveral
		case name == "Core":
			cores = make([]oslatCore, min(len(fields), dropin.MaxThreads))
			set = func(c *oslatCore, s string) { *c = oslatCore{CPU: new(f.whole(s)), Histogram: map[int64]int64{}} }
		case strings.HasSuffix(name, "(ns)") || (name == "Maximum" && strings.HasPrefix(unit, "ns")):
			return nil, errOslatWidth
		case bucket != nil:
			set = func(c *oslatCore, s string) { c.Histogram[f.whole(bucket[1])] += f.whole(s) }
		case name == "Minimum":
			set = func(c *oslatCore, s string) { c.Min = new(f.whole(s)) }
		case name == "Maximum":
			set = func(c *oslatCore, s string) { c.Max = new(f.whole(s)) }
		case name == "Duration" && strings.HasPrefix(unit, "sec"):
			set = func(c *oslatCore, s string) { c.Seconds = new(f.decimal(s)) }
		}
		if set == nil || cores == nil {
			continue
		}
		if len(fields) != len(cores) {
			return nil, fmt.Errorf("the line %.20q has %d figures for %d cores", name, len(fields), len(cores))
		}
		for i, field := range fields {
			set(&cores[i], field)
		}
	}
	var asked float64
	m := oslatRuntime.FindSubmatch(text)
	if m != nil {
		asked = f.decimal(string(m[1]))
	}
	if f.err != nil {
		return nil, f.err
	}
	r, err := convertOslat(cores, asked)
	if err != nil {
		return nil, err
	}
	if bytes.Contains(text, []byte("Trace threshold (")) {
		r.Ending = jitter.Broke
	}
	r.Judge()
	return r, nil
}

func readOslatJSON(text []byte) (*jitter.Result, error) {
	if bytes.Count(text, []byte(":")) > maxCells {
		return nil, errTooManyCells
	}
	var d struct {
		dropin.Header
		Count  int               `json:"num_threads"`
		Cores  map[int]oslatCore `json:"thread"`
		Ending jitter.Ending     `json:"ending"`
	}
	err := json.NewDecoder(bytes.NewReader(repairJSON(text))).Decode(&d)
	switch {
	case oslatWidth.MatchString(d.Command):
		return nil, errOslatWidth
	case d.FileVersion > 1:
		return nil, fmt.Errorf("oslat's file version %d is newer than the version 1 that this program reads", d.FileVersion)
	case err != nil:
		return nil, err
	case len(d.Cores) != d.Count || d.Count > dropin.MaxThreads:
		return nil, fmt.Errorf("oslat: it has %d threads, and says that it has %d", len(d.Cores), d.Count)
	}
	cores := make([]oslatCore, d.Count)
	for i := range cores {
		cores[i] = d.Cores[i]
	}
	var asked float64
	m := oslatDuration.FindStringSubmatch(d.Command)
	if m != nil {
		asked = new(figures).decimal(m[1]) * secondsIn[strings.ToLower(m[2])]
	}
	r, err := convertOslat(cores, asked)
	if err != nil {
		return nil, fmt.Errorf("oslat: %w", err)
	}
	polled := r.Duration // the header's times include the pre-heating
	describeRun(r, d.Header, d.Ending)
	r.Duration = polled
	r.Judge()
	return r, nil
}

// convertOslat makes a poll's result. asked is the length that the run should have had, in seconds, or 0.
func convertOslat(cores []oslatCore, asked float64) (*jitter.Result, error) {
	if len(cores) == 0 {
		return nil, errors.New("its table of results is missing")
	}
	r := newResult("oslat", jitter.Poll)
	r.Notes = []string{"oslat rounds each gap up to whole microseconds, so each figure may be up to 1µs too high, and the mean is unknown."}
	for i, core := range cores {
		if core.CPU == nil || core.Min == nil || core.Max == nil || core.Seconds == nil || !ascending(0, *core.Max, maxLatency) {
			return nil, errors.New("it is damaged or cut short: a core lacks its number, minimum, maximum or duration")
		}
		gaps, err := core.column().distribution(microsecond)
		if err != nil {
			return nil, fmt.Errorf("thread %d: %w", i, err)
		}
		gaps.Mean = unknown
		t := newThreadOn(*core.CPU, gaps.Count)
		t.Latency = gaps
		r.Threads = append(r.Threads, t)
		r.Duration = min(r.Duration, seconds(*core.Seconds))
		const leastShare = 0.99 // oslat times a whole run by its estimate of the counter's rate
		if *core.Seconds < asked*leastShare {
			r.Ending = jitter.Interrupted
		}
	}
	if asked == 0 {
		r.Notes = append(r.Notes, noEnding)
	}
	return r, nil
}

func (core oslatCore) column() column {
	c := column{min: *core.Min, max: *core.Max, average: float64(*core.Min), loose: true}
	for _, figure := range slices.Sorted(maps.Keys(core.Histogram)) {
		if core.Histogram[figure] != 0 {
			// With --bias, the first bucket may lie above every gap.
			c.cells = append(c.cells, cell{min(figure, c.max), core.Histogram[figure]})
		}
	}
	// If the top bucket is below the maximum, it is the one that has the overflows too.
	top := len(c.cells) - 1
	if top >= 0 && c.cells[top].latency < c.max {
		c.overflows = c.cells[top].count
		c.cells = c.cells[:top]
	}
	return c
}
