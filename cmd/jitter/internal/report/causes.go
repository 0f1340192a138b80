package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// maxListed is the maximum number of spikes, intervals or threads that a list names, and of culprits that get advice. It keeps the
// text within one screen.
const maxListed = 3

// A threadSpike is a spike, which is one of a run's worst cycles, and the name of the thread that had it.
type threadSpike struct {
	jitter.Spike
	Thread string
}

// causeText returns the spike's cause and, if it is known, the culprit.
func (s threadSpike) causeText() string {
	causeText := string(s.Cause)
	if s.Culprit != "" {
		causeText += ": " + s.Culprit
	}
	if s.AllCPUs {
		causeText += ", on all CPUs at once"
	}
	return causeText
}

// timeText returns the spike's wall-clock time or, if that is unknown, its offset from the start of the run.
func (s threadSpike) timeText() string {
	if s.Time.IsZero() {
		return term.Length(s.At)
	}
	return s.Time.UTC().Format("2006-01-02 15:04:05.000 UTC")
}

// headline says where and when the spike was, and why.
func (s threadSpike) headline() string {
	return fmt.Sprintf("on %s at %s: %s", s.Thread, s.timeText(), s.causeText())
}

// details returns the spike's summary, its [mainParts] and its other evidence, joined by semicolons.
func (s threadSpike) details() string {
	details := append(mainParts(s.Spike), s.Evidence...)
	if s.Summary != "" {
		details = slices.Insert(details, 0, s.Summary)
	}
	return strings.Join(details, "; ")
}

// detailsInBrackets returns the details in parentheses after a space, or "" if there are none.
func (s threadSpike) detailsInBrackets() string {
	details := s.details()
	if details == "" {
		return ""
	}
	return " (" + details + ")"
}

// worstSpikes returns the spikes of r's threads, the worst first. It skips a helper thread (see [jitter.Thread.Helper]) unless a
// limit was judged on that thread.
func worstSpikes(r *jitter.Result) (all []threadSpike) {
	for _, t := range r.Threads {
		if t.Helper && !slices.ContainsFunc(r.Limits, func(j jitter.Judgement) bool { return j.Thread == t.Name }) {
			continue
		}
		for _, s := range t.Spikes {
			s.Parts = partsMatchingCause(s)
			all = append(all, threadSpike{s, t.Name})
		}
	}
	slices.SortStableFunc(all, func(a, b threadSpike) int { return cmp.Compare(b.Latency, a.Latency) })
	return all
}

// patterns returns sentences on what the spikes have in common. It is for a result without a ranking of culprits.
func patterns(r *jitter.Result, spikes []threadSpike) (lines []string) {
	counts := map[jitter.Cause]int{}
	onAllCPUs := 0
	for _, s := range spikes {
		counts[s.Cause]++
		if s.AllCPUs {
			onAllCPUs++
		}
	}
	commonestFirst := func(a, b jitter.Cause) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }
	var parts []string
	for _, cause := range slices.SortedFunc(maps.Keys(counts), commonestFirst) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[cause], cause))
	}
	if len(spikes) > 1 {
		lines = append(lines, fmt.Sprintf("Of the worst %d: %s.", len(spikes), strings.Join(parts, ", ")))
	}
	if onAllCPUs > 0 {
		lines = append(lines, fmt.Sprintf("%d hit all CPUs at once.", onAllCPUs))
	}
	return append(lines, recurrences(r)...)
}

// recurrences returns a sentence for each interval at which spikes recur, up to maxListed. Each names the threads affected.
func recurrences(r *jitter.Result) (lines []string) {
	var intervals []string
	threads := map[string][]string{}
	for _, t := range r.Threads {
		if t.Recurrence == nil {
			continue
		}
		every := threeDigits(t.Recurrence.Interval)
		if threads[every] == nil {
			intervals = append(intervals, every)
		}
		threads[every] = append(threads[every], t.Name)
	}
	for _, every := range intervals[:min(len(intervals), maxListed)] {
		lines = append(lines, fmt.Sprintf("Spikes recur at multiples of %s on %s.", every, firstFew(threads[every])))
	}
	return lines
}

// threeDigits formats n, rounded to the nearest three significant digits.
func threeDigits(n jitter.Nanos) string {
	step := jitter.Nanos(1)
	for n/1000 >= step {
		step *= 10
	}
	return ((n + step/2) / step * step).String()
}

// firstFew joins names with commas. A long list is cut to maxListed names and a count of the others.
func firstFew(names []string) string {
	if len(names) > maxListed+1 { // "and 1 more" would be no shorter than the name
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}

// conclusions returns the advice for the first maxCulprits culprits. If r has no ranking, the [patterns] come first.
func conclusions(r *jitter.Result, spikes []threadSpike, maxCulprits int) (facts []term.Fact) {
	if r.Ranking == nil {
		facts = labelled("Pattern", patterns(r, spikes))
	}
	return append(facts, labelled("Advice", advice(r, spikes, maxCulprits))...)
}

// addSpikes adds the first few of spikes to p, followed by the ranking of culprits.
func addSpikes(p *term.Page, r *jitter.Result, spikes []threadSpike) {
	if len(spikes) == 0 {
		return
	}
	for _, s := range spikes[:min(len(spikes), maxListed)] {
		p.Wrap(fmt.Sprintf("Spike %7v ", s.Latency), "%s%s", s.headline(), s.detailsInBrackets())
	}
	p.Line("")
	addRanking(p, r, maxCulpritsInText)
}
