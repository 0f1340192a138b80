package compare

import (
	"slices"

	"github.com/takt/takt/jitter"
)

// workDistributions are compared beside latency, in all figures but Missed.
var workDistributions = []string{"work", "finish"}

// A namedFigure is a figure of work or finish, such as "work p99".
type namedFigure struct {
	name string
	key  string // by which it is chosen, such as work.p99
	Figure
}

// A WorkChange sets a figure of work or finish beside the baseline's.
type WorkChange struct {
	Name          string
	Before, After float64 // nanoseconds; negative if unknown
	Change        Change

	key string
}

// workFigures returns the figures of the worst thread. A recorder's tasks do different
// work, so each has its own figures: otherwise the longest would hide the growth of the rest.
func workFigures(r *jitter.Result, latency *View) (list []namedFigure) {
	perTask := r.Setup.Method == jitter.Recorded && len(r.Threads) > 1
	places := map[string]int{}
	for _, distribution := range workDistributions {
		for _, t := range r.Threads {
			d := t.Distribution(distribution)
			if d == nil {
				continue
			}
			for i, n := range figuresOf(&t, d) {
				name := distribution + " " + FigureNames[i]
				if perTask {
					name += " of " + t.Name
				}
				if _, ok := places[name]; !ok {
					places[name] = len(list)
					list = append(list, namedFigure{name: name, key: distribution + "." + FigureNames[i]})
				}
				f := &list[places[name]]
				f.raise(float64(n), n != jitter.Unknown, leastFinding)
				if latency != nil && distribution == "finish" {
					f.varyLike(latency.Figures[i])
				}
			}
		}
	}
	return list
}

// varyLike gives f the other figure's parts, shifted by the difference of their values. A result records
// finish only for the whole run, so latency's variation stands in: the same stalls delay both.
func (f *Figure) varyLike(other Figure) {
	f.parts = slices.Clone(other.parts)
	f.short = other.short
	for i, part := range other.parts {
		f.parts[i] = max(f.Value+part-other.Value, 0)
	}
}

// workChanges compares each of the baseline's figures with the one of that name.
func (c *Comparison) workChanges(baseline, run *Run) (list []WorkChange) {
	figures := map[string]Figure{}
	for _, f := range run.work {
		figures[f.name] = f.Figure
	}
	for _, before := range baseline.work {
		after, ok := figures[before.name]
		if !ok {
			after.Value = -1
		}
		list = append(list, WorkChange{before.name, before.Value, after.Value, c.judge(before.key, before.Figure, after), before.key})
	}
	return list
}
