package sweep

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// Text writes the figures of each step, and which settings met the limits.
func (r *Report) Text(w io.Writer) error {
	steps := slices.Clone(r.Steps)
	if r.Shortest != nil {
		steps = append(steps, *r.Shortest)
	}
	load := "idle"
	if r.Load != "" {
		load = "under load " + r.Load
	}

	var p term.Page
	p.Wrap("", "Period %s on CPU %s: %s, %s.", r.Period, r.CPUs, r.describeRounds(), load)
	for _, s := range steps {
		if s.Refused != "" {
			p.Wrap("- ", "%s: %s.", s.sentenceName(), s.Refused)
		}
	}
	for _, note := range r.Notes {
		p.Wrap("- ", "%s", note)
	}
	p.Line("")
	rows := [][]string{{"latency", "p50", "p99", "max", "missed", "drift", "CPU", ""}}
	for _, s := range steps {
		rows = append(rows, s.row())
	}
	p.Table(1, rows)
	p.Line("")
	for _, s := range steps {
		if s.Failure != "" {
			p.Wrap(s.sentenceName()+": ", "in one round, %s", s.Failure)
		}
		if s.TooShort {
			p.Wrap(s.sentenceName()+": ", "takt had to rest the thread, as the period is too short for this machine")
		}
	}
	p.Wrap("", "Percentiles are medians of the rounds; a pass needs every round, and marginal means that they disagreed. "+
		"A relative sleep counts from its own last wake-up, so its loss shows as drift.")
	r.addPeriods(&p)
	r.addRecommendation(&p)
	return p.Print(w)
}

// describeRounds returns a phrase that says how many rounds the steps had, and of what length.
func (r *Report) describeRounds() string {
	if r.Round == 0 {
		return "no round was measured"
	}
	length := term.Length(r.Round)
	if term.Length(r.MaxRound) != length {
		length += " to " + term.Length(r.MaxRound)
	}
	text := fmt.Sprintf("%d rounds of %s for each step", r.Rounds, length)
	if !r.compared {
		return "up to " + text
	}
	return text
}

// sentenceName returns the step's name without its leading "+ ", for use in a sentence.
func (s *Step) sentenceName() string { return strings.TrimPrefix(s.Name, "+ ") }

func (s *Step) row() []string {
	missed := "-"
	if s.Missed.Known() {
		missed = term.Percent(float64(s.Missed), float64(s.Deadlines))
	}
	cpu := term.Percent(float64(s.CPUTime), float64(s.Duration))
	return []string{s.Name, term.Figure(s.P50), term.Figure(s.P99), term.Figure(s.Max), missed, term.Figure(s.Drift), cpu, s.outcome()}
}

func (s *Step) outcome() string {
	switch {
	case s.Refused != "":
		return "refused"
	case s.Marginal:
		return "marginal"
	case s.Verdict == jitter.None:
		return ""
	}
	return string(s.Verdict)
}

// addPeriods writes the outcome of the best step at each period tried, shortest first.
func (r *Report) addPeriods(p *term.Page) {
	if len(r.Limits) == 0 || r.Steps[0].Rounds == 0 {
		return
	}
	steps := slices.Concat(r.Steps, r.Trials)
	steps = slices.DeleteFunc(steps, func(s Step) bool { return s.Verdict == jitter.None })
	slices.SortStableFunc(steps, func(a, b Step) int {
		return cmp.Or(cmp.Compare(a.rate.Offset(1), b.rate.Offset(1)), cmp.Compare(b.Passes, a.Passes))
	})
	rows := [][]string{{"periods tried", "outcome", "rounds passed", ""}}
	for _, best := range slices.CompactFunc(slices.Clone(steps), func(a, b Step) bool { return a.Period == b.Period }) {
		remark := ""
		rested := slices.ContainsFunc(steps, func(s Step) bool { return s.Period == best.Period && s.TooShort })
		if rested && best.Passes == 0 {
			remark = "the period is too short for this machine"
		}
		rows = append(rows, []string{best.Period, best.outcome(), fmt.Sprint(best.Passes, " of ", best.Rounds), remark})
	}
	p.Line("")
	p.Table(len(rows[0]), rows)
}

func (r *Report) addRecommendation(p *term.Page) {
	p.Line("")
	switch {
	case len(r.Limits) == 0:
		p.Line("Give --limit to find the shortest period and the cheapest settings.")
	case r.Verdict == jitter.Fail:
		p.Line("No settings met the limits in every round, at any period tried.")
	case r.ShortestFlags != "":
		if r.Confirm == "" {
			p.Line("No settings met the limits in every round at " + r.Period + ".")
		} else {
			addSettings(p, "The cheapest settings that met the limits at "+r.Period, r.Confirm, r.Go)
		}
		if r.Shortest != nil {
			title := "The shortest period that met them is "
			if r.Verdict == jitter.Incomplete {
				title = "The shortest period that met them so far is "
			}
			addSettings(p, title+r.Shortest.Period, r.ShortestConfirm, r.ShortestGo)
		}
		p.Line("Rounds this short miss rare spikes: only the long run qualifies the machine.")
	case !r.compared:
		p.Wrap("", "The sweep cannot advise: not every step had its %d rounds. The notes above say why.", r.Rounds)
	default:
		p.Line("The sweep cannot advise: it is incomplete. The notes above say why.")
	}
}

func addSettings(p *term.Page, title, command, code string) {
	p.Line(title + ". To confirm:")
	p.Line("  " + command)
	p.Line("In Go:")
	for line := range strings.SplitSeq(code, "\n") {
		p.Line("  " + line)
	}
	p.Line("")
}
