package importer

import (
	"fmt"
	"regexp"
	"strings"
)

// A file may pass a limit only if every line that could bear on the verdict was understood. Each tool's reader
// parses the lines that it knows, and a scan decides which of the other lines cast doubt on the result.

// lineRules describe the lines of one tool that its reader does not parse.
type lineRules struct {
	// ignored matches the tool's lines that cannot bear on a verdict.
	ignored *regexp.Regexp
	// fragment matches a piece of one of the tool's results. An unknown line that matches raises a doubt, wherever it is.
	fragment *regexp.Regexp
	// timedCommand matches a command line that sets the run's duration, so that a ^C means an early end. It may be nil.
	timedCommand *regexp.Regexp
	// anyCommand matches a command line that starts the tool, with or without a duration. It may be nil.
	anyCommand *regexp.Regexp
}

// anyOf returns a pattern that matches what any of patterns matches.
func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("(?:" + strings.Join(patterns, ")|(?:") + ")")
}

var (
	// boundary matches a line that separates one program's output from another's.
	boundary = anyOf(
		`^(?:\(\S+\) )?(?:\[[^\]]*\]|\S*[@:~/]\S*(?: \S+)?|[a-z]+-[\d.]+)? ?[$%❯](?:\s|$)`, // a user's prompt
		`^(?:\(\S+\) )?(?:\[[^\]]*\]|\S*[@~/]\S*(?: \S+)?|[a-z]+-[\d.]+) ?#(?:\s|$)`,       // root's prompt
		`^#(?:$| (?:\.?/|(?:sudo|cyclictest|oslat|rtla|hwlatdetect|jitter|taskset|chrt|timeout|time|cat|echo|uname|ls|exit)\b))`,
		`^\++ `,        // a command, as set -x shows it
		"^(?:```|~~~)", // the edge of a block in Markdown
	)

	// loadOutput matches the lines of the programs that people run as load, in the same terminal.
	loadOutput = anyOf(
		`^stress(?:-ng)?: (?:info|metrc):`,
		`^Running in \w+ mode with \d+ groups`, // this and the next two are hackbench's
		`^Each sender will pass \d+ messages`,
		`^Time: \d+\.\d+$`,
	)

	// warningStart matches the usual ways in which a program's warning starts. A person's notes seldom start like this.
	warningStart = anyOf(
		`^(?:# )?(?i:warn|warning|error|fatal) ?[:,]`,
		`^(?:Failed to|Could not|Couldn't|Unable to|Error) `,
		`^(?:Killed|Terminated|Aborted|Segmentation fault|Traceback)\b`,
		` exited with (?:exit )?code (?:[2-9]|\d\d+)$`, // from docker compose or pdsh; hwlatdetect exits with 1 after a whole run
	)

	// warningWord matches a word that suggests a problem, anywhere in a line.
	warningWord = regexp.MustCompile(`(?i)\b(?:warn|error|fatal|fail|abort|killed|terminat|interrupted|stopp|incomplete|invalid|` +
		`missed|missing|lost|dropp|discard|skipp|truncat|overrun|overflow|throttl|offline|exceed|timed out|` +
		`inaccurate|unreliable|not be accurate|cannot|could not|couldn't|unable)`)

	// measurement matches a latency, a percentage, or a row of counts that are not all zero.
	measurement = anyOf(
		`\d ?\(?(?:[nuµm]s(?:ecs?)?\b|%)`,
		`^(?:[#A-Za-z][\w ()-]*:)?[\s\d]*[1-9][\s\d]*$`,
	)

	digit = regexp.MustCompile(`\d`)
)

// maxDistance is how many lines before the first known line, or after the last, may still be the tool's output. See [scan].
const maxDistance = 5

// A scan finds the lines of a tool's output that its reader did not understand, and collects [doubts] about them.
//
// A known line is a line that the reader parsed or the rules ignore. The tool's output runs from the first known line to the last,
// with no boundary (such as a shell prompt) between them. Within the output, any unknown line with a digit or a warningWord raises
// a doubt. Just before and after the output, fewer lines raise a doubt, because they may belong to a surrounding log or to
// someone's notes.
type scan struct {
	lineRules
	doubts

	within   bool   // a known line has come since the last boundary
	attached bool   // no blank line has come since the last known one
	distance int    // the number of lines since the last known one, not counting blank lines
	pending  doubts // doubts about the lines since the last known one; they count only if another known line follows

	warning    string // the newest warning before the first known line
	warningAge int    // the number of lines since that warning

	pendingCtrlC bool // a ^C has come since the last boundary; it may not belong to this tool's run
	ctrlC        bool // the run was ended from the keyboard

	nextCommand string // the newest command line that starts the tool
	command     string // the command line of this run: nextCommand, as of the last known line
}

// read passes each non-blank line of text to parse, without surrounding space or any ^C. parse reports whether it understood the
// line. read returns the finished scan, or parse's first error with its line number.
func (rules lineRules) read(text []byte, parse func(line string) (bool, error)) (*scan, error) {
	s := &scan{lineRules: rules}
	number := 0
	for line := range strings.Lines(string(text)) {
		number++
		hasCtrlC := strings.Contains(line, "^C")
		line = strings.TrimSpace(strings.ReplaceAll(line, "^C", ""))
		s.pendingCtrlC = s.pendingCtrlC || hasCtrlC
		if line == "" {
			s.ctrlC = s.ctrlC || (hasCtrlC && s.attached)
			s.attached = false
			continue
		}
		understood, err := parse(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		if understood || s.ignored.MatchString(line) {
			s.addKnown()
		} else {
			s.addUnknown(line)
		}
	}
	return s, nil
}

func (s *scan) addKnown() {
	if s.within {
		s.merge(s.pending)
	} else if s.warning != "" && s.warningAge < maxDistance {
		s.quote(s.warning)
	}
	s.within = true
	s.attached = true
	s.distance = 0
	s.pending = nil
	s.warning = ""
	s.command = s.nextCommand
	s.ctrlC = s.ctrlC || s.pendingCtrlC
}

func (s *scan) addUnknown(line string) {
	if s.setsDuration(line) || (s.anyCommand != nil && s.anyCommand.MatchString(line) && boundary.MatchString(line)) {
		s.nextCommand = line
	}
	switch {
	case s.fragment.MatchString(line):
		s.quote(line)
	case boundary.MatchString(line):
		s.ctrlC = s.ctrlC || (s.pendingCtrlC && s.attached)
		*s = scan{lineRules: s.lineRules, doubts: s.doubts, ctrlC: s.ctrlC, nextCommand: s.nextCommand, command: s.command}
	case loadOutput.MatchString(line), loadOutput.MatchString(tagPrefix.ReplaceAllString(line, "")):
	case s.within:
		s.afterKnown(line)
	case warningStart.MatchString(line):
		s.warning = line
		s.warningAge = 0
	default:
		s.warningAge++
	}
}

// afterKnown checks an unknown line that follows a known line. It is not yet clear whether line lies within the output or after
// it.
func (s *scan) afterKnown(line string) {
	s.distance++
	near := s.distance <= maxDistance
	warns := warningStart.MatchString(line)
	switch {
	case near && warns, near && s.attached && (warningWord.MatchString(line) || measurement.MatchString(line)):
		s.quote(line)
	case warns || digit.MatchString(line) || warningWord.MatchString(line):
		s.pending.quote(line)
	}
}

// cutShort reports whether the run was ended from the keyboard, though its command line gave it a duration.
func (s *scan) cutShort() bool { return s.ctrlC && s.setsDuration(s.command) }

func (rules lineRules) setsDuration(command string) bool {
	return rules.timedCommand != nil && rules.timedCommand.MatchString(command)
}
