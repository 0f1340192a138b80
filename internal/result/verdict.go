package result

import (
	"fmt"
	"slices"
)

// A Verdict says whether a run kept its limits. A run gets the first of Fail, Incomplete, Pass and None that applies.
type Verdict string

// The verdicts.
const (
	Fail       Verdict = "fail"       // a limit was broken
	Incomplete Verdict = "incomplete" // the run was cut short, disturbed or had no samples, or a limit cannot be judged
	Pass       Verdict = "pass"
	None       Verdict = "none" // there were no limits
)

// A Judgement says how a run fared against one limit, on its worst thread.
type Judgement struct {
	Limit   Limit   `json:"limit"`
	Verdict Verdict `json:"verdict"`          // never None
	Thread  string  `json:"thread,omitempty"` // the name of the worst thread
	Value   Count   `json:"value"`            // the figure that was judged: nanoseconds, or a count
	// AtLeast says that Value is a lower bound: the thread had unfinished or unseen cycles, or its figures leave something out.
	AtLeast bool `json:"at_least,omitempty"`
	// AtMost says that the figure itself is not known, and Value is an upper bound that passes.
	AtMost bool `json:"at_most,omitempty"`
	// By names the tool whose own figure was judged, because that tool does not record latency.
	By string `json:"by,omitempty"`
}

// String returns the judgement as a sentence.
func (j Judgement) String() string {
	thread, name, bound, named := splitLimit(j.Limit.text)
	if named && j.Thread == "" {
		return fmt.Sprintf("no thread is called %s, so nothing can show its limit %s=%s", thread, name, bound)
	}
	where := ""
	if j.Thread != "" {
		where = " on " + j.Thread
	}
	if !j.Value.Known() {
		return fmt.Sprintf("%s was not measured%s, so cannot show the %s limit", name, where, bound)
	}
	value := Nanos(j.Value).String()
	if j.Limit.figure.isCount() {
		value = j.Value.String()
	}
	if j.AtLeast {
		value = "of at least " + value
	}
	if j.AtMost {
		value = "of at most " + value
	}
	text := fmt.Sprintf("%s %s%s %s the %s limit", name, value, where, j.relation(), bound)
	if j.By != "" {
		text += fmt.Sprintf(", by %s's own figure", j.By)
	}
	return text
}

// relation returns the words between the value and the limit.
func (j Judgement) relation() string {
	if j.Verdict == Incomplete && j.AtLeast {
		return "cannot show"
	}
	if j.Limit.figure == figureDuration {
		return durationRelations[j.Verdict]
	}
	return upperBoundRelations[j.Verdict]
}

var (
	durationRelations   = map[Verdict]string{Fail: "is under", Pass: "reaches", Incomplete: "has not yet reached"}
	upperBoundRelations = map[Verdict]string{Fail: "is over", Pass: "is within", Incomplete: "leaves out dropped samples, so cannot show"}
)

// Worse returns whichever of the two verdicts takes precedence.
func (v Verdict) Worse(other Verdict) Verdict {
	if other.precedence() > v.precedence() {
		return other
	}
	return v
}

// precedence returns a number that is higher for a worse verdict, or -1 if v is not a valid verdict.
func (v Verdict) precedence() int {
	return slices.Index([]Verdict{None, Pass, Incomplete, Fail}, v)
}
