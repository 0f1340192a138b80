package jitter

import (
	"fmt"
	"slices"
	"strings"
)

// A Verdict is the first of these that applies to a run.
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
	Verdict Verdict `json:"verdict"` // never None
	Thread  string  `json:"thread,omitempty"`
	Value   Count   `json:"value"` // nanoseconds, or missed deadlines
	// AtLeast says that the thread had unfinished deadlines, so Value is a lower bound.
	AtLeast bool `json:"at_least,omitempty"`
}

// String puts the judgement into words.
func (j Judgement) String() string {
	name, bound, _ := strings.Cut(j.Limit.text, "=")
	value, where := Nanos(j.Value).String(), ""
	if j.Limit.figure == "missed" {
		value = j.Value.String()
	}
	if j.Thread != "" {
		where = " on " + j.Thread
	}
	relation := map[Verdict]string{Fail: "is over", Pass: "is within", Incomplete: "leaves out dropped samples, so cannot show"}
	if j.Limit.figure == "duration" {
		relation = map[Verdict]string{Fail: "is under", Pass: "reaches", Incomplete: "has not yet reached"}
	}
	if j.AtLeast {
		value = "of at least " + value
		relation[Incomplete] = "cannot show"
	}
	if j.Value == Unknown {
		return fmt.Sprintf("%s was not measured%s, so cannot show the %s limit", name, where, bound)
	}
	return fmt.Sprintf("%s %s%s %s the %s limit", name, value, where, relation[j.Verdict], bound)
}

// Judge sets the result's Limits and Verdict, replacing those it had.
func (r *Result) Judge(limits ...Limit) {
	r.Limits, r.Verdict = []Judgement{}, None
	for _, l := range limits {
		j := r.judge(l)
		r.Limits, r.Verdict = append(r.Limits, j), r.Verdict.Worse(j.Verdict)
	}
	unmeasured := slices.ContainsFunc(r.Threads, func(t Thread) bool { return t.Cycles == 0 || t.Unfinished > 0 })
	if r.Ending != Complete || len(r.Threads) == 0 || unmeasured {
		r.Verdict = r.Verdict.Worse(Incomplete)
	}
}

// Worse returns whichever of the two verdicts takes precedence.
func (v Verdict) Worse(other Verdict) Verdict {
	order := []Verdict{None, Pass, Incomplete, Fail}
	if slices.Index(order, other) > slices.Index(order, v) {
		return other
	}
	return v
}

func (r *Result) judge(l Limit) Judgement {
	if l.figure == "duration" {
		j := Judgement{Limit: l, Verdict: Pass, Value: Count(r.Duration)}
		if short := int64(r.Duration) < l.bound; r.Duration == Unknown || (short && r.Ending == Running) {
			j.Verdict = Incomplete
		} else if short {
			j.Verdict = Fail
		}
		return j
	}
	worst := Judgement{Limit: l, Verdict: Incomplete, Value: Unknown}
	for i := range r.Threads {
		value, allowed, sure := l.measure(&r.Threads[i])
		if l.figure == "missed" && r.Obtained["method"] == string(Relative) { // it has no deadlines to miss
			value = Unknown
		}
		j := Judgement{Limit: l, Verdict: Pass, Thread: r.Threads[i].Name, Value: Count(value), AtLeast: r.Threads[i].Unfinished > 0}
		if value != Unknown && value > allowed {
			j.Verdict = Fail
		} else if value == Unknown || !sure || j.AtLeast {
			j.Verdict = Incomplete
		}
		if i == 0 || worst.Verdict.Worse(j.Verdict) != worst.Verdict || (j.Verdict == worst.Verdict && j.Value > worst.Value) {
			worst = j
		}
	}
	return worst
}
