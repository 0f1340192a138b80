package importer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

// These match options in a command line that the user saved along with the output. cyclictest and timerlat do not print their
// options.
var (
	cyclictestDuration = regexp.MustCompile(`\s(?:-[mnqsuvxMNS]*D\s*|--duration[= ])(\d+)([smhdSMHD]?)`)
	cyclictestLoops    = regexp.MustCompile(`\s(?:-[mnqsuvxMNS]*l\s*|--loops[= ])(\d+)`)
	cyclictestInterval = regexp.MustCompile(`\s(?:-[mnqsuvxMNS]*i\s*|--interval[= ])(\d+)`)
	cyclictestOnMax    = regexp.MustCompile(`\s(?:-[mnqsuvxNS]*M|--refresh)`)
	timerlatDuration   = regexp.MustCompile(`\s(?:-[knquDU]*d\s*|--duration[= ])(\d+)([smhdSMHD]?)`)
	timerlatCPUs       = regexp.MustCompile(`\s(?:-[knquDU]*c\s*|--cpus[= ])([\d,-]+)(?:\s|$)`)

	nextCommand = regexp.MustCompile(`[|;]|&(?:&|\s)`)
)

// These match options in oslat's command line.
var (
	oslatDurationOption = regexp.MustCompile(`\s(?:-[Bqsz]*D\s*|--(?:d[a-z]*|ru[a-z]*)[= ])(\d+)([smhdSMHD]?)`)
	oslatCPUOption      = regexp.MustCompile(`\s(?:-[Bqsz]*c\s*|--cpu-l[a-z]*[= ])(\S+)`)
	oslatWidthOption    = regexp.MustCompile(`\s(?:-[Bqsz]*W|--bucket-w)`)

	secondsIn = map[string]float64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
)

// optionsOf returns the part of command that runs the tool, without the programs before and after it. anyCommand matches the
// tool's name.
func optionsOf(anyCommand *regexp.Regexp, command string) string {
	at := anyCommand.FindStringIndex(command)
	if at == nil {
		return ""
	}
	return nextCommand.Split(command[at[0]:], 2)[0]
}

// lastMatch returns the submatches of the last use of option in command. They are empty if there is none.
func lastMatch(option *regexp.Regexp, command string) []string {
	all := option.FindAllStringSubmatch(command, -1)
	if all == nil {
		return make([]string, 1+option.NumSubexp())
	}
	return all[len(all)-1]
}

// optionSeconds returns the duration, in seconds, that option sets in command, or 0 if option is absent. It reads only the first
// number and suffix of the option's value.
func optionSeconds(option *regexp.Regexp, command string) float64 {
	m := lastMatch(option, command)
	return new(numberParser).decimal(m[1]) * secondsIn[strings.ToLower(m[2])]
}

// checkCycles adds to s's [doubts] if the cyclictest run r reached neither its -D (duration) nor its -l (loops). The first thread to
// reach either ends the run. intervals has each thread's interval, in microseconds, or is nil if the text does not show them.
func checkCycles(r *jitter.Result, s *scan, intervals []int64) {
	options := optionsOf(s.anyCommand, s.command)
	length := optionSeconds(cyclictestDuration, options)
	loops := new(numberParser).decimal(lastMatch(cyclictestLoops, options)[1])
	if (length == 0 && loops == 0) || s.cutShort() {
		return
	}
	if intervals != nil && cyclictestOnMax.MatchString(options) { // with -M, the screen was last drawn at the newest maximum
		return
	}
	const defaultInterval, defaultDistance = 1000, 500 // cyclictest's defaults for -i and -d, in microseconds
	first := new(numberParser).decimal(lastMatch(cyclictestInterval, options)[1])
	if first == 0 {
		first = defaultInterval
	}
	for i, t := range r.Threads {
		interval := first + float64(i*defaultDistance)
		if intervals != nil {
			interval = float64(intervals[i])
		}
		if !t.Cycles.Known() || !t.Wake.Mean.Known() {
			return
		}
		longestCycle := (interval+1)/1e6 + t.Wake.Mean.Duration().Seconds() // an upper bound on the mean length of a cycle, in seconds
		covered := float64(t.Cycles) * longestCycle
		if (length > 0 && !fallsBehind(covered, length)) || (loops > 0 && !fallsBehind(covered, loops*longestCycle)) {
			return
		}
	}
	s.add("The run has too few cycles for the -D or -l of its command line, so it ended early or stalled.")
}

// checkCommandLine adds a doubt to t if the timerlat run r is shorter than its -d (duration), or lacks one of the CPUs in its -c.
// rtla leaves out a CPU without samples.
func (t *timerlatRun) checkCommandLine(r *jitter.Result, s *scan) {
	options := optionsOf(s.anyCommand, s.command)
	length := optionSeconds(timerlatDuration, options)
	if t.duration.Known() && fallsBehind(t.duration.Duration().Seconds(), length) {
		t.doubts.add("The run lasted %.0f of the %.0f seconds that its command line asks for.", t.duration.Duration().Seconds(), length)
	}
	for _, cpu := range unmeasuredCPUs(r, lastMatch(timerlatCPUs, options)[1]) {
		t.doubts.add("The command line asks for CPU %d, which has no figures.", cpu)
	}
}

// unmeasuredCPUs returns the CPUs in list that have no thread in r. If list is other text, such as "(all cores)", there are none.
func unmeasuredCPUs(r *jitter.Result, list string) rt.CPUSet {
	listed, err := rt.ParseCPUSet(list)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(listed, func(cpu int) bool {
		return slices.ContainsFunc(r.Threads, func(t jitter.Thread) bool { return t.CPU == jitter.Count(cpu) })
	})
}
