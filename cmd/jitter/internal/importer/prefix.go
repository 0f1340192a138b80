package importer

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

// Logs put two kinds of prefix before a program's lines. A log prefix, such as a timestamp, can be recognized by its form alone. A
// tag, such as "host1: ", names a host or a container. Many of the measuring tools' own lines start like a tag ("Maximum: "). So a
// prefix is accepted as a tag only after it has appeared in front of a line that certainly comes from a tool.

const timeOfDay = `\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?:?`

// maxPrefix is how many bytes at the start of a line are searched for a prefix.
const maxPrefix = 200

var (
	// logPrefix matches what a log or a mail puts before each line.
	logPrefix = regexp.MustCompile(`^[ \t]*(?:(?:` +
		`>+` + // a quotation in a mail
		`|\[[^\]"]*\d[:.]\d[^\]"]*\]:?` + // a time in brackets, as from dmesg or Jenkins
		`|\d{10}\.\d+` + // seconds since 1970
		`|[A-Z][a-z]{2} +\d+ ` + timeOfDay + ` \S+ [\w.-]+:` + // syslog's date, host and program
		`|(?:\d{4}[-/]?\d\d[-/]?\d\d[T _]|(?:\w{3} )?[A-Z][a-z]{2} +\d+ )?` + timeOfDay + // any other date
		`(?: \S+ [\w.-]+\[\d+\]:| std(?:out|err) F| INFO:?| \|)?` + // and the source of the line
		`)(?:[ \t\n]|$))+`)

	// logSource captures the part of a log prefix that says who wrote the line: syslog's host and program, or an address in brackets.
	logSource = regexp.MustCompile(timeOfDay + ` (\S+ [A-Za-z][\w.-]*(?:\[\d+\])?:)|(\[\d+(?:\.\d+){3}\])`)

	// tagPrefix matches the "name | " of docker compose, the "host: " of pdsh and the "[pod/name] " of kubectl.
	tagPrefix = regexp.MustCompile(`^[ \t]*(?:[\w.@/-]+(?: *\||:)|\[[\w.@/-]+\]:?)(?:[ \t\n]|$)`)

	// anyTime matches a time of day or a number of seconds in a prefix of any form, but no part of an IP address.
	anyTime = regexp.MustCompile(timeOfDay + `|(?:^|[^\d.])\d+\.\d{3,}(?:[^\d.]|$)`)

	// toolLine matches the start of a line that only one of the tools prints. cyclictest's summary and samples
	// are not here, since they are read after any prefix.
	toolLine = regexp.MustCompile(`^\s*(?:` + strings.Join([]string{
		// cyclictest
		`# Histogram`, `# (?:Min|Avg|Max) Latencies:`, `0\d{5}\s+\d{6}`,
		// oslat
		`oslat V \d`, `oslat: Trace threshold`, `C(?:PU|ounter) Freq:`, `[\d.]+ \(us\):`, `(?:Minimum|Maximum):[\s\d.]+\(us\)`,
		// rtla
		`# RTLA `, `# Time unit is`, `Index\s+(?:IRQ|Thr|Usr)-\d`, timerlatClock + `\s*\|\s*IRQ`, `\d+ #\d+\s*\|`,
		// hwlatdetect
		`hwlatdetect:\s+test duration`, `(?:Latency threshold|Sample window|Samples recorded|Samples exceeding threshold):\s*\d`,
		`Max Latency:`, `ts: .*, inner:`,
		// an .hlog
		`#\[Histogram log format`, `(?:Tag=[^,\s]*,)?(?:\d+\.\d+,){3}HIST`,
	}, "|") + `)`)
)

// A source identifies the host or program that wrote the tool's lines in a file, as far as the lines' prefixes show.
type source struct {
	known bool   // one of the tool's lines has been seen, so name and tag are set
	name  string // the prefix without its times; empty if there is none
	tag   string // the part of name that tagPrefix matches

	// beforeTime and afterTime are the parts of the last prefix before and after its timestamp. If the next prefix differs only in its
	// timestamp, check does not parse it. This saves time in a file with millions of samples.
	beforeTime, afterTime []byte
	prefixLength          int // the length of the last prefix, in bytes
}

// checkLine passes the prefix of line to [source.check], if line certainly comes from a measuring tool.
func (s *source) checkLine(line []byte) error {
	if isJSON(line) {
		return nil
	}
	if bytes.Contains(line, []byte("Act:")) {
		at := summaryLine.FindIndex(line)
		if at != nil {
			return s.check(line[:at[0]])
		}
	}
	if s.known && s.name == "" && !bytes.ContainsAny(line, ":|]") { // a fast path for the many rows of a histogram without prefixes
		return nil
	}
	head := line[:min(len(line), 2*maxPrefix)]
	rest := withoutLogPrefix(head)
	if !toolLine.Match(rest) {
		var tag string
		tag, rest = cutTag(rest)
		startsJSON := isJSON(rest) && versionKey.Match(rest)
		if tag == "" || (!startsJSON && !toolLine.Match(rest)) {
			return nil
		}
	}
	return s.check(head[:len(head)-len(rest)])
}

// check records the source that prefix names. prefix is the text before one of the tool's lines. check returns an error if the
// earlier lines had another source.
func (s *source) check(prefix []byte) error {
	if s.known && len(prefix) == s.prefixLength && bytes.HasPrefix(prefix, s.beforeTime) && bytes.HasSuffix(prefix, s.afterTime) {
		return nil
	}
	afterLog := withoutLogPrefix(bytes.ReplaceAll(prefix, []byte("^C"), nil))
	tag, rest := cutTag(afterLog)
	if isJSON(rest) || boundary.Match(bytes.TrimSpace(rest)) { // a saved result quotes the line, or a background job printed it at a prompt
		return nil
	}
	var writer []byte
	m := logSource.FindSubmatch(prefix)
	if m != nil {
		writer = bytes.Join(m[1:], nil)
	}
	name := singleSpaced(string(writer) + " " + tag + " " + string(anyTime.ReplaceAll(rest, nil)))
	if s.known && name != s.name {
		return fmt.Errorf("this line has %s, and an earlier one has %s: %w", describePrefix(name), describePrefix(s.name), errMultipleResults)
	}
	*s = source{known: true, name: name, tag: tag, beforeTime: bytes.Clone(prefix), prefixLength: len(prefix)}
	at := anyTime.FindIndex(prefix)
	if at != nil {
		s.beforeTime, s.afterTime = s.beforeTime[:at[0]], s.beforeTime[at[1]:]
	}
	return nil
}

func describePrefix(name string) string {
	if name == "" {
		return "no prefix"
	}
	return fmt.Sprintf("the prefix %.80q", name)
}

// withoutTags removes the source's tag from each line of text. Other tags stay, so their lines are not mistaken for the tool's.
func (s *source) withoutTags(text []byte) []byte {
	if s.tag == "" {
		return text
	}
	untagged := make([]byte, 0, len(text))
	for line := range bytes.Lines(text) {
		tag, rest := cutTag(line)
		if tag == s.tag {
			line = rest
		}
		untagged = append(untagged, line...)
	}
	return untagged
}

// cutTag splits a possible tag off the start of line. rest is the remainder of line, without any log prefix that follows the tag.
func cutTag(line []byte) (tag string, rest []byte) {
	prefix := bytes.TrimRight(tagPrefix.Find(line[:min(len(line), maxPrefix)]), "\n")
	if len(prefix) == 0 {
		return "", line
	}
	return singleSpaced(string(prefix)), withoutLogPrefix(line[len(prefix):]) // docker compose pads a name to the longest so far
}

func singleSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }

func withoutLogPrefix(line []byte) []byte {
	head := line[:min(len(line), maxPrefix)]
	// Lines of JSON and rows of histograms skip the slow regular expression.
	if bytes.HasPrefix(bytes.TrimSpace(head), []byte(`"`)) || !bytes.ContainsAny(head, ":.>") {
		return line
	}
	prefix := logPrefix.Find(head)
	return line[len(bytes.TrimRight(prefix, "\n")):]
}
