package result

import (
	"cmp"
	"slices"

	"github.com/takt/takt/internal/grid"
)

// Judge judges r by limits, and replaces r.Limits and r.Verdict with the outcome.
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

// Unmeasured returns the first thread that keeps r from passing any limit: it has no cycle, has unfinished deadlines,
// or has time that is not accounted for. It returns nil if there is none.
func Unmeasured(r *Result) *Thread {
	for i := range r.Threads {
		t := &r.Threads[i]
		if !t.Helper && (t.Cycles == 0 || t.Unfinished > 0 || t.Unaccounted != "") {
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

// judge judges each thread by l, and returns the judgement with the worst verdict and, among those, the highest value.
func (r *Result) judge(l Limit) Judgement {
	if l.figure == figureDuration {
		return r.judgeDuration(l)
	}
	var all []Judgement
	certain, possible := r.threadsFor(l)
	if len(certain) == 0 {
		return Judgement{Limit: l, Verdict: Incomplete, Value: Unknown}
	}
	for _, t := range certain {
		all = append(all, r.judgeThread(l, t))
	}
	// A shared row may include the named thread. Only the row's maximum bounds that thread's figure, so no other limit can pass.
	for _, t := range possible {
		if l.figure != figureMax || r.judgeThread(l, t).Verdict != Pass {
			all = append(all, Judgement{Limit: l, Verdict: Incomplete, Thread: t.Name, Value: Unknown})
		}
	}
	return slices.MaxFunc(all, func(a, b Judgement) int {
		return cmp.Or(cmp.Compare(a.Verdict.precedence(), b.Verdict.precedence()), cmp.Compare(a.Value, b.Value))
	})
}

// judgeThread returns the judgement of t by the limit l. The limit fails if the recorded figure is over it. It passes if the
// figure's upper bound (see [estimate]) is within it. Otherwise the verdict is incomplete.
func (r *Result) judgeThread(l Limit, t *Thread) Judgement {
	own, tool := r.onOwnFigure(l, t)
	e := r.estimate(own, t)
	if l.of == ofLatency && t.BoundedBy != "" {
		own.of = distributionName(t.BoundedBy)
		e.bound = max(e.bound, r.estimate(own, t).bound)
	}
	allowed := l.allowed(t)
	j := Judgement{Limit: l, Verdict: Incomplete, Thread: t.Name, Value: e.seen, By: tool}
	switch {
	case e.seen.Known() && e.seen > allowed:
		j.Verdict = Fail
		j.AtLeast = e.partial
	case e.bound.Known() && e.bound <= allowed:
		j.Verdict = Pass
		j.Value = e.bound
		j.AtMost = e.bound != e.seen
	default:
		j.AtLeast = e.seen.Known() && (e.partial || t.Dropped == 0)
	}
	return j
}

// onOwnFigure returns the limit to apply to t in place of l. If l is on latency and t.Judged names another figure, that is l
// applied to the other figure; otherwise it is l. tool is set if the other figure comes from another tool.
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

// allowed returns the highest value that passes the limit on t.
func (l Limit) allowed(t *Thread) Count {
	if !l.isFraction {
		return Count(l.bound)
	}
	whole := t.Deadlines()
	if l.figure == figureOverruns {
		whole = t.Cycles
	}
	count, _ := grid.MulDiv(int64(whole), l.bound, billion)
	return Count(count)
}
