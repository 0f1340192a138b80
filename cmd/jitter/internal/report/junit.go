package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// junitTime is the JUnit schema's time layout, which has no zone. A result's times are in UTC.
const junitTime = "2006-01-02T15:04:05"

type junitSuite struct {
	Name       string          `xml:"name,attr"`
	Tests      int             `xml:"tests,attr"`
	Failures   int             `xml:"failures,attr"`
	Errors     int             `xml:"errors,attr"`
	Skipped    int             `xml:"skipped,attr"`
	Time       string          `xml:"time,attr,omitempty"`
	Timestamp  string          `xml:"timestamp,attr,omitempty"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
	Notes      string          `xml:"system-out,omitempty"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Failure *junitReason `xml:"failure"`
	Error   *junitReason `xml:"error"`
	Skipped *junitReason `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

// A junitReason holds its text twice, since some readers show the attribute and others the content.
type junitReason struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes a test suite with a case for each limit, and one for whether the run is complete.
func JUnit(w io.Writer, r *jitter.Result) error {
	notes := append([]string{scope(r)}, r.Notes...)
	suite := junitSuite{Name: "jitter", Notes: strings.Join(notes, "\n")}
	if r.Duration.Known() {
		suite.Time = fmt.Sprintf("%.3f", r.Duration.Duration().Seconds()) // Jenkins's xUnit schema allows no more decimals
	}
	if !r.Start.IsZero() {
		suite.Timestamp = r.Start.UTC().Format(junitTime)
	}
	suite.Properties = []junitProperty{{"verdict", string(r.Verdict)}, {"cpus", coverage(r)}, {"tool", r.Tool}}
	suite.addProperties("setting.", r.Obtained)
	suite.addProperties("machine.", r.Machine)
	suite.addProperties("label.", r.Labels)

	for _, j := range r.Limits {
		suite.addCase(j.Limit.String(), j.Verdict, j.String()+culpritSentence(r, j))
	}
	if len(r.Limits) == 0 {
		suite.addCase("limits", jitter.None, "no limit was given")
	}
	verdict, reason := completeness(r)
	suite.addCase("the run is complete", verdict, reason)

	document := struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}
	text, err := xml.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	return err
}

// culpritSentence returns a sentence on the culprit, to append to the text of j if that limit failed, or else "". For a limit on
// the maximum it describes the spike that broke the limit, if r kept it. Otherwise it names the top culprit of the run.
func culpritSentence(r *jitter.Result, j jitter.Judgement) string {
	if j.Verdict != jitter.Fail || j.Limit.Key() == "duration" {
		return ""
	}
	s, found := breakingSpike(r, j)
	if found {
		return ". That spike's cause is " + causeAndCulprit(s.Cause, s.Culprit) + "."
	}
	first, threshold := r.Ranking.First()
	if first == nil {
		return ""
	}
	who := causeAndCulprit(first.Cause, withPID(first.Name, first.PID))
	if first.Cause == jitter.CauseUnknown {
		who = "unknown causes"
	}
	return fmt.Sprintf(". Of the whole run's spikes over %v, the most time (%v) was lost to %s.", threshold, first.Lost, who)
}

// breakingSpike returns the spike that broke the limit of j. found is false if the limit is not on a maximum, if it is on work or
// finish, or if r did not keep that spike.
func breakingSpike(r *jitter.Result, j jitter.Judgement) (spike threadSpike, found bool) {
	of, _ := j.Limit.Bound()
	if !isMaximum(j.Limit) || of == "work" || of == "finish" {
		return threadSpike{}, false
	}
	for _, s := range worstSpikes(r) {
		if s.Thread == j.Thread && s.Latency == jitter.Nanos(j.Value) {
			return s, true
		}
	}
	return threadSpike{}, false
}

func causeAndCulprit(cause jitter.Cause, culprit string) string {
	if culprit == "" {
		return term.Plain(string(cause))
	}
	return term.Plain(fmt.Sprintf("%s: %s", cause, culprit))
}

// completeness judges r without its limits. It returns Pass, or Incomplete and the reasons.
func completeness(r *jitter.Result) (jitter.Verdict, string) {
	withoutLimits := *r
	withoutLimits.Judge()
	if withoutLimits.Verdict != jitter.Incomplete {
		return jitter.Pass, ""
	}
	var reasons []string
	for _, finding := range findings(&withoutLimits) {
		reasons = append(reasons, finding.Text)
	}
	return jitter.Incomplete, strings.Join(reasons, "; ")
}

func (s *junitSuite) addProperties(prefix string, values map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		s.Properties = append(s.Properties, junitProperty{prefix + key, values[key]})
	}
}

// addCase adds a test case with the given verdict. An incomplete verdict becomes an error and not a skip, since CI systems show a
// skipped case as green.
func (s *junitSuite) addCase(name string, verdict jitter.Verdict, text string) {
	c := junitCase{Name: name, Class: s.Name}
	reason := &junitReason{Message: text, Text: text}
	switch verdict {
	case jitter.Pass:
		c.Output = text
	case jitter.None:
		c.Skipped = reason
		s.Skipped++
	case jitter.Fail:
		c.Failure = reason
		s.Failures++
	default:
		c.Error = reason
		s.Errors++
	}
	s.Tests++
	s.Cases = append(s.Cases, c)
}
