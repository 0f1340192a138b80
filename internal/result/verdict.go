package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/internal/grid"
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
	// AtLeast says that Value is a lower bound: the thread had unfinished deadlines, or its record leaves something out.
	AtLeast bool `json:"at_least,omitempty"`
	// AtMost says that the figure itself is not on record, and Value is an upper bound that passes.
	AtMost bool `json:"at_most,omitempty"`
	// By names the tool whose own figure was judged, because that tool does not record latency.
	By string `json:"by,omitempty"`
}

// String puts the judgement into words.
func (j Judgement) String() string {
	name, bound, _ := strings.Cut(j.Limit.text, "=")
	where := ""
	if j.Thread != "" {
		where = " on " + j.Thread
	}
	if !j.Value.Known() {
		return fmt.Sprintf("%s was not measured%s, so cannot show the %s limit", name, where, bound)
	}
	value := Nanos(j.Value).String()
	if j.Limit.figure == figureMissed {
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

// precedence is higher for a worse verdict, and -1 for a word that is no verdict.
func (v Verdict) precedence() int {
	return slices.Index([]Verdict{None, Pass, Incomplete, Fail}, v)
}

// Judge sets the result's Limits and Verdict, replacing those it had.
func (r *Result) Judge(limits ...Limit) {
	r.Limits = []Judgement{}
	r.Verdict = None
	for _, l := range limits {
		j := r.judge(l)
		r.Limits = append(r.Limits, j)
		r.Verdict = r.Verdict.Worse(j.Verdict)
	}
	if r.Ending != Complete || len(r.Threads) == 0 || Unmeasured(r) != nil {
		r.Verdict = r.Verdict.Worse(Incomplete)
	}
}

// Unmeasured returns the first thread that keeps r from passing any limit: it has no cycle, or has unfinished deadlines.
// It returns nil if there is none.
func Unmeasured(r *Result) *Thread {
	for i := range r.Threads {
		t := &r.Threads[i]
		if t.Cycles == 0 || t.Unfinished > 0 {
			return t
		}
	}
	return nil
}

// LimitsOf returns the limits by which r was last judged.
func LimitsOf(r *Result) (limits []Limit) {
	for _, j := range r.Limits {
		limits = append(limits, j.Limit)
	}
	return limits
}

// judge returns the judgement of the thread with the worst verdict and, among those, the highest value.
func (r *Result) judge(l Limit) Judgement {
	if l.figure == figureDuration {
		return r.judgeDuration(l)
	}
	worst := Judgement{Limit: l, Verdict: Incomplete, Value: Unknown}
	for i := range r.Threads {
		t := &r.Threads[i]
		own, tool := r.onOwnFigure(l, t)
		j := r.judgeThread(own, t)
		j.Limit = l
		j.By = tool
		worseVerdict := j.Verdict.precedence() > worst.Verdict.precedence()
		worseValue := j.Verdict == worst.Verdict && j.Value > worst.Value
		if i == 0 || worseVerdict || worseValue {
			worst = j
		}
	}
	return worst
}

// onOwnFigure moves a limit on latency to the figure that t.Judged names. If that is another tool's, it names the tool.
func (r *Result) onOwnFigure(l Limit, t *Thread) (moved Limit, tool string) {
	judged := distributionName(t.Judged)
	if l.of != ofLatency || judged == "" || (judged == ofHardware && l.figure != figureMax) {
		return l, ""
	}
	l.of = judged
	return l, r.Sampling.By
}

func (r *Result) judgeDuration(l Limit) Judgement {
	j := Judgement{Limit: l, Verdict: Pass, Value: Count(r.Duration)}
	short := int64(r.Duration) < l.bound
	switch {
	case !r.Duration.Known(), short && r.Ending == Running:
		j.Verdict = Incomplete
	case short:
		j.Verdict = Fail
	}
	return j
}

func (r *Result) judgeThread(l Limit, t *Thread) Judgement {
	var j Judgement
	if l.of == ofHardware {
		j = judgeHardware(l, t)
	} else {
		j = r.judgeFigure(l, t)
	}
	if t.Latency.AtLeast || t.Wake.AtLeast {
		return j.asLowerBound()
	}
	return j
}

// judgeHardware judges the longest gap in which the kernel did nothing. One that is not on record may have been such a gap.
func judgeHardware(l Limit, t *Thread) Judgement {
	j := Judgement{Limit: l, Verdict: Incomplete, Thread: t.Name, Value: Unknown}
	p := t.Polling
	switch {
	case p == nil || !p.HardwareMax.Known():
	case int64(p.HardwareMax) > l.bound:
		j.Verdict = Fail
		j.Value = Count(p.HardwareMax)
	case int64(p.UnexplainedMax) <= l.bound && t.Unfinished == 0:
		j.Verdict = Pass
		j.Value = Count(max(p.HardwareMax, p.UnexplainedMax))
		j.AtMost = p.UnexplainedMax > p.HardwareMax
	}
	return j
}

// asLowerBound returns the judgement of a figure that may have been higher. A failure stands, and a pass does not.
func (j Judgement) asLowerBound() Judgement {
	j.Verdict = j.Verdict.Worse(Incomplete)
	if j.AtMost {
		j.Value = Unknown
	}
	j.AtMost = false
	j.AtLeast = j.Value.Known()
	return j
}

func (r *Result) judgeFigure(l Limit, t *Thread) Judgement {
	value := l.value(t)
	if l.figure == figureMissed && !r.Sampling.hasDeadlines() {
		value = Unknown
	}
	// Dropped samples count in the maximum and in missed, but not in the mean or the percentiles.
	partial := t.Dropped != 0 && l.figure != figureMax && l.figure != figureMissed
	j := Judgement{Limit: l, Verdict: Pass, Thread: t.Name, Value: Count(value), AtLeast: t.Unfinished > 0}
	switch {
	case !j.Value.Known():
		j.Verdict = Incomplete
	case value > l.allowed(t):
		j.Verdict = Fail
	case partial || j.AtLeast:
		j.Verdict = Incomplete
	case l.percentile > 0:
		j.AtMost = !t.distribution(l.of).Percentile(l.percentile).Known()
	}
	return j
}

// allowed returns the highest value that passes the limit on t.
func (l Limit) allowed(t *Thread) int64 {
	if !l.share {
		return l.bound
	}
	deadlines, _ := grid.MulDiv(int64(t.Deadlines()), l.bound, billion)
	return deadlines
}

// value returns the figure of t that the limit is on, or Unknown.
func (l Limit) value(t *Thread) int64 {
	if l.figure == figureMissed {
		return int64(t.Missed)
	}
	d := t.distribution(l.of)
	switch {
	case d == nil:
		return Unknown
	case l.figure == figureMax:
		return int64(d.Max)
	case l.figure == figureMean:
		return int64(d.Mean)
	}
	p := d.Percentile(l.percentile)
	if !p.Known() && d.Overflows > 0 {
		p = d.overflowAgainst(Nanos(l.bound))
	}
	return int64(p)
}

// overflowAgainst stands in for a percentile that lies among the overflows, somewhere between the
// histogram and Max. If both ends are on one side of bound, it returns the nearer. Otherwise it returns Unknown.
func (d *Distribution) overflowAgainst(bound Nanos) Nanos {
	if d.Max <= bound {
		return d.Max
	}
	if len(d.Histogram) == 0 {
		return Unknown
	}
	top := d.Histogram[len(d.Histogram)-1]
	if top.Low < bound {
		return Unknown
	}
	return d.clamp(top.High()) + max(d.Unit, 1)
}
