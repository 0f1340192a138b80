package importer

import (
	"fmt"
	"regexp"
	"strings"
)

// A dialect describes the lines of one tool that its reader has no use for.
type dialect struct {
	// harmless matches the tool's lines that cannot bear on a verdict.
	harmless *regexp.Regexp
	// clue matches a piece of one of the tool's results. It gives a damaged line away, wherever that stands.
	clue *regexp.Regexp
	// bounded matches a command line that sets the run's length, so that a ^C cuts it short. It may be nil.
	bounded *regexp.Regexp
	// invoked matches a command line that starts the tool, with or without a length. It may be nil.
	invoked *regexp.Regexp
}

// anyOf returns a pattern that matches what any of the given ones does.
func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("(?:" + strings.Join(patterns, ")|(?:") + ")")
}

var (
	// boundary matches a line that parts one program's output from another's.
	boundary = anyOf(
		`^(?:\(\S+\) )?(?:\[[^\]]*\]|\S*[@:~/]\S*(?: \S+)?|[a-z]+-[\d.]+)? ?[$%❯](?:\s|$)`, // a user's prompt
		`^(?:\(\S+\) )?(?:\[[^\]]*\]|\S*[@~/]\S*(?: \S+)?|[a-z]+-[\d.]+) ?#(?:\s|$)`,       // root's
		`^#(?:$| (?:\.?/|(?:sudo|cyclictest|oslat|rtla|hwlatdetect|jitter|taskset|chrt|timeout|time|cat|echo|uname|ls|exit)\b))`,
		`^\++ `,        // a command, as set -x shows it
		"^(?:```|~~~)", // the edge of a block in Markdown
	)

	// bystander matches the lines of the programs that people run as load, in the same terminal.
	bystander = anyOf(
		`^stress(?:-ng)?: (?:info|metrc):`,
		`^Running in \w+ mode with \d+ groups`, // this and the next two are hackbench's
		`^Each sender will pass \d+ messages`,
		`^Time: \d+\.\d+$`,
	)

	// complaint matches the start of a program's warning, which a person's prose seldom has.
	complaint = anyOf(
		`^(?:# )?(?i:warn|warning|error|fatal) ?[:,]`,
		`^(?:Failed to|Could not|Couldn't|Unable to|Error) `,
		`^(?:Killed|Terminated|Aborted|Segmentation fault|Traceback)\b`,
		` exited with (?:exit )?code (?:[2-9]|\d\d+)$`, // from docker compose or pdsh; hwlatdetect exits with 1 after a whole run
	)

	// alarm matches a word of warning.
	alarm = regexp.MustCompile(`(?i)\b(?:warn|error|fatal|fail|abort|killed|terminat|interrupted|stopp|incomplete|invalid|` +
		`missed|missing|lost|dropp|discard|skipp|truncat|overrun|overflow|throttl|offline|exceed|timed out|` +
		`inaccurate|unreliable|not be accurate|cannot|could not|couldn't|unable)`)

	// measurement matches a latency, a share, or a row of counts of which one is not zero.
	measurement = anyOf(
		`\d ?\(?(?:[nuµm]s(?:ecs?)?\b|%)`,
		`^(?:[#A-Za-z][\w ()-]*:)?[\s\d]*[1-9][\s\d]*$`,
	)

	digit = regexp.MustCompile(`\d`)
)

// reach is how many lines before and after the known ones may still be the tool's.
const reach = 5

// A scan finds the lines of a tool's output that its reader did not understand.
//
// The output lies between two boundaries, and runs from the first known line to the last. Within it, any figure or
// word of warning counts. Less counts at its edges, where it cannot be told from the log or the notes around it.
type scan struct {
	dialect
	doubts

	within   bool   // a known line has come since the last boundary
	attached bool   // no blank line has come since the last known one
	distance int    // lines since the last known one, without blank ones
	pending  doubts // about those lines, should another known one follow

	complaint    string // the newest before the first known line
	complaintAge int    // in lines

	pendingCtrlC bool
	ctrlC        bool // the run was ended from the keyboard

	nextCommand string // the newest line that starts the tool
	command     string // that, as of the last known line
}

// read hands each line of text to use, without the space around it. use reports whether it understood the line.
func (d dialect) read(text []byte, use func(line string) (bool, error)) (*scan, error) {
	s := &scan{dialect: d}
	number := 0
	for line := range strings.Lines(string(text)) {
		number++
		typed := strings.Contains(line, "^C")
		line = strings.TrimSpace(strings.ReplaceAll(line, "^C", ""))
		s.pendingCtrlC = s.pendingCtrlC || typed
		if line == "" {
			s.ctrlC = s.ctrlC || (typed && s.attached)
			s.attached = false
			continue
		}
		understood, err := use(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		if understood || s.harmless.MatchString(line) {
			s.known()
		} else {
			s.unknown(line)
		}
	}
	return s, nil
}

func (s *scan) known() {
	if s.within {
		s.merge(s.pending)
	} else if s.complaint != "" && s.complaintAge < reach {
		s.quote(s.complaint)
	}
	s.within = true
	s.attached = true
	s.distance = 0
	s.pending = nil
	s.complaint = ""
	s.command = s.nextCommand
	s.ctrlC = s.ctrlC || s.pendingCtrlC
}

func (s *scan) unknown(line string) {
	if s.setsLength(line) || (s.invoked != nil && s.invoked.MatchString(line) && boundary.MatchString(line)) {
		s.nextCommand = line
	}
	switch {
	case s.clue.MatchString(line):
		s.quote(line)
	case boundary.MatchString(line):
		s.ctrlC = s.ctrlC || (s.pendingCtrlC && s.attached)
		*s = scan{dialect: s.dialect, doubts: s.doubts, ctrlC: s.ctrlC, nextCommand: s.nextCommand, command: s.command}
	case bystander.MatchString(line), bystander.MatchString(tagPrefix.ReplaceAllString(line, "")):
	case s.within:
		s.afterKnown(line)
	case complaint.MatchString(line):
		s.complaint = line
		s.complaintAge = 0
	default:
		s.complaintAge++
	}
}

// afterKnown judges a line that lies either within the output or after it.
func (s *scan) afterKnown(line string) {
	s.distance++
	near := s.distance <= reach
	warns := complaint.MatchString(line)
	switch {
	case near && warns, near && s.attached && (alarm.MatchString(line) || measurement.MatchString(line)):
		s.quote(line)
	case warns || digit.MatchString(line) || alarm.MatchString(line):
		s.pending.quote(line)
	}
}

// cutShort reports whether the run was ended from the keyboard, though its command line gave it a length.
func (s *scan) cutShort() bool { return s.ctrlC && s.setsLength(s.command) }

func (d dialect) setsLength(command string) bool {
	return d.bounded != nil && d.bounded.MatchString(command)
}
