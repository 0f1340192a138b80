package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/jitter"
)

var (
	oslatVersion    = regexp.MustCompile(`\boslat V (\d+\.\d+)$`)
	oslatRuntime    = regexp.MustCompile(`^Total runtime:\s*(\d+) seconds$`)
	oslatCPUList    = regexp.MustCompile(`^CPU list:\s*(\S+|\(all cores\))$`)
	oslatIncomplete = regexp.MustCompile(`^Incomplete:\s*(.*)$`) // only jitter oslat prints this line
	oslatThreshold  = regexp.MustCompile(`Trace threshold \(\d+ us\) triggered(?: on cpu (\d+))? with ([\d.]+) us!`)
	oslatBucket     = regexp.MustCompile(`^([\d.]+) \(us\):([\s\d]+)(\(including overflows\))?$`)
	oslatRow        = regexp.MustCompile(
		`^(Core|C(?:PU|ounter) Freq|Minimum|Average|Maximum|Max-Min|Duration):((?:\s+(?:[\d.]+|-?nan))+)(?: \((M[Hh]z|us|sec)\))?$`)

	oslatUnits = map[string]string{"Core": "", "Minimum": "us", "Average": "us", "Maximum": "us", "Max-Min": "us", "Duration": "sec"}

	oslatRules = lineRules{
		ignored: anyOf(
			`^Thread priority:\s*(?:default|SCHED_FIFO:\d+)$`,
			`^(?:CPU for main thread|Preheat cores):\s*\d+$`,
			`^(?:Workload|Resctrl group):\s*\S+$`,
			`^Workload mem:\s*\d+ \(KiB\)$`,
			`^(?:Pre-heat for \d+ seconds\.\.\.|Test starts\.\.\.|Test completed\.|Stopping the test\.)$`,
			`^Global bias set to [\d.]+ \(us\)$`,
			`^WARNING: Running SCHED_FIFO workload on CPU 0 may hang the (?:main )?thread$`,
			`^WARN: CPU \d+ is polled, so the main thread runs on CPU \d+$`,
			noTraceMark,
		),
		fragment:     anyOf(`\d \(us\):`, `\b(?:Maximum|Max-Min):\s+\d`, `Incomplete:`, `Total runtime:\s+\d+ seconds`, `Trace threshold \(`),
		timedCommand: regexp.MustCompile(`\boslat\b.*` + oslatDurationOption.String()),
	}
)

// An oslatTable holds oslat's text output while it is being read. The table has a column for each CPU, a row for each bucket, and
// named rows such as "Maximum".
type oslatTable struct {
	version, cpuList string
	plannedSeconds   float64
	rows             map[string][]string // the fields of each named row, by its name
	megahertz        string              // how the file spells megahertz: "Mhz", or "MHz" from oslat 2.7 on

	names    []int64    // the latency that labels each bucket, in nanoseconds
	counts   [][]string // for each bucket, the count on each CPU
	omitted  []bool     // for each bucket, whether it follows a line "...", which stands for omitted buckets
	omitting bool       // a line "..." has been read since the last bucket
	lastSeen bool       // the last bucket, which includes the overflows, has been read

	incomplete []string // the match of oslatIncomplete; nil unless the run is marked as incomplete
	trigger    []string // the match of oslatThreshold; nil unless -T stopped the run
}

func readOslatText(text []byte) (*jitter.Result, error) {
	t := oslatTable{rows: map[string][]string{}}
	s, err := oslatRules.read(text, t.readLine)
	if err != nil {
		return nil, err
	}
	if t.trigger != nil && t.rows["Core"] == nil {
		return t.thresholdResult()
	}
	t.plannedSeconds = cmp.Or(t.plannedSeconds, optionSeconds(oslatDurationOption, s.command)) // with -q, the output omits the duration
	run, err := t.finish()
	if err != nil {
		return nil, err
	}
	r, err := run.result()
	if err != nil {
		return nil, err
	}
	t.checkBuckets(run, &s.doubts)
	checkCPUs(r, t.cpuList, &s.doubts)
	switch {
	case t.trigger != nil:
		r.Ending = jitter.Broke
	case t.incomplete != nil:
		r.Ending = jitter.Interrupted
		if jitter.Ending(t.incomplete[1]) == jitter.Broke || jitter.Ending(t.incomplete[1]) == jitter.Disturbed {
			r.Ending = jitter.Ending(t.incomplete[1])
		}
		r.Notes = append(r.Notes, fmt.Sprintf("jitter oslat marked this run as incomplete: %.80q.", t.incomplete[1]))
	case s.ctrlC:
		r.Ending = jitter.Interrupted
	}
	return s.applyTo(r), nil
}

func (t *oslatTable) readLine(line string) (bool, error) {
	var m []string
	matches := func(pattern *regexp.Regexp) bool {
		m = pattern.FindStringSubmatch(line)
		return m != nil
	}
	var f numberParser
	switch {
	case matches(oslatBucket):
		return t.readBucket(m)
	case matches(oslatRow):
		return t.readRow(m[1], strings.Fields(m[2]), m[3])
	case line == "..." && t.rows["Core"] != nil && !t.lastSeen:
		if t.omitting {
			return false, errors.New(`a bucket is missing between two lines "..."`)
		}
		t.omitting = true
	case matches(oslatVersion):
		t.version = m[1]
	case matches(oslatRuntime):
		if t.plannedSeconds != 0 {
			return false, errMultipleResults
		}
		t.plannedSeconds = f.decimal(m[1])
	case matches(oslatCPUList):
		t.cpuList = m[1]
	case matches(oslatIncomplete):
		t.incomplete = m
	case matches(oslatThreshold):
		t.trigger = m
	default:
		return false, nil
	}
	return true, f.err
}

func (t *oslatTable) readRow(name string, fields []string, unit string) (bool, error) {
	switch {
	case strings.HasSuffix(name, "Freq"):
		t.megahertz = unit
		return true, nil
	case unit != oslatUnits[name] || (name != "Core" && t.rows["Core"] == nil):
		return false, nil
	case t.rows[name] != nil:
		return false, errMultipleResults
	case len(fields) > rttests.MaxThreads:
		return false, fmt.Errorf("there are more than %d cores", rttests.MaxThreads)
	}
	t.rows[name] = fields
	return true, t.checkWidth(name, fields)
}

func (t *oslatTable) checkWidth(name string, fields []string) error {
	if len(fields) != len(t.rows["Core"]) {
		return fmt.Errorf("the row %.20q has %d figures for %d cores", name, len(fields), len(t.rows["Core"]))
	}
	return nil
}

func (t *oslatTable) readBucket(m []string) (bool, error) {
	if t.rows["Core"] == nil {
		return false, nil
	}
	var f numberParser
	name := f.micros(m[1])
	counts := strings.Fields(m[2])
	switch {
	case f.err != nil:
		return false, f.err
	case t.lastSeen || (len(t.names) > 0 && name <= t.names[len(t.names)-1]):
		return false, fmt.Errorf("bucket %.20s is out of order", m[1])
	case len(t.names)*len(counts) > maxCells:
		return false, errTooManyCells
	}
	t.names = append(t.names, name)
	t.counts = append(t.counts, counts)
	t.omitted = append(t.omitted, t.omitting)
	t.omitting = false
	t.lastSeen = m[3] != ""
	return true, t.checkWidth(m[1], counts)
}

// finish checks that the table is complete, and converts its figures.
func (t *oslatTable) finish() (*oslatRun, error) {
	if t.rows["Core"] == nil {
		return nil, errors.New(`its table of results is missing: there is no whole row "Core"`)
	}
	for _, name := range []string{"Minimum", "Maximum", "Duration"} {
		if t.rows[name] == nil {
			return nil, fmt.Errorf("it is damaged or cut short: there is no whole row %q", name)
		}
	}
	run := &oslatRun{unit: int64(microsecond), width: maxBucketWidth(t.names), plannedSeconds: t.plannedSeconds}
	if strings.Contains(t.rows["Maximum"][0], ".") {
		run.unit = int64(nanosecond)
	}
	var f numberParser
	for i, cpu := range t.rows["Core"] {
		core := oslatCore{
			cpu: f.integer(cpu), min: f.micros(t.rows["Minimum"][i]), max: f.micros(t.rows["Maximum"][i]),
			seconds: f.decimal(t.rows["Duration"][i]), counts: map[int64]int64{},
		}
		for n, name := range t.names {
			count := f.integer(t.counts[n][i])
			if count > 0 {
				core.counts[name] = count
			}
		}
		if t.rows["Max-Min"] != nil && f.micros(t.rows["Max-Min"][i]) != core.max-core.min && f.err == nil {
			return nil, fmt.Errorf(`core %d: its rows "Minimum", "Maximum" and "Max-Min" do not fit together`, core.cpu)
		}
		run.cores = append(run.cores, core)
	}
	switch {
	case t.megahertz == "MHz":
		run.rounding = figuresTruncated
	case t.megahertz == "Mhz" && t.version == "2.10":
		run.rounding = run.roundingOf("2.1")
	default:
		run.rounding = run.roundingOf(t.version)
	}
	return run, f.err
}

// checkBuckets adds a doubt for each bucket that the table lacks.
func (t *oslatTable) checkBuckets(run *oslatRun, d *doubts) {
	for i := 1; i < len(t.names); i++ {
		if t.names[i]-t.names[i-1] > run.width && !t.omitted[i] {
			d.add("A bucket is missing before that of %v.", jitter.Nanos(t.names[i]))
		}
	}
	if !t.lastSeen {
		d.add("The last bucket, which has the overflows, is missing or damaged.")
	}
}

// thresholdResult returns a result with the one gap that oslat prints when its threshold (-T) stops the run.
func (t *oslatTable) thresholdResult() (*jitter.Result, error) {
	var f numberParser
	thread := newThread("oslat", 1)
	if t.trigger[1] != "" {
		thread = newThreadOn(f.integer(t.trigger[1]), 1)
	}
	thread.Latency.Count = 1
	thread.Latency.Max = jitter.Nanos(f.micros(t.trigger[2]))
	if f.err != nil || thread.Latency.Max == 0 {
		return nil, fmt.Errorf("the line %.80q is damaged", t.trigger[0])
	}
	r := newResult("oslat", jitter.Poll)
	r.Ending = jitter.Broke
	r.Threads = []jitter.Thread{thread}
	return doubts{"oslat stopped at the threshold of -T, and printed only the gap that stopped it."}.applyTo(r), nil
}
