package sweep

import (
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/load"
	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// defaultConfirmDuration is the length of the long run that the sweep recommends to confirm its result, unless a limit on duration
// sets that length. An hour includes the machine's hourly jobs.
const defaultConfirmDuration = "1h"

// recommend sets the fields of r that give, for the settings that passed, a command to confirm them and Go code to use them.
func (s *Sweep) recommend(r *Report) {
	if r.cheapest != nil {
		r.Confirm = s.confirmCommand(r.cheapest)
		r.Go = s.goSettings(r.cheapest)
	}
	if r.Shortest != nil {
		r.ShortestConfirm = s.confirmCommand(r.Shortest)
		r.ShortestGo = s.goSettings(r.Shortest)
	}
}

// confirmCommand returns the command for a long run of a step, under the sweep's load and limits.
func (s *Sweep) confirmCommand(step *Step) string {
	words := []string{"jitter", step.Flags}
	loads := s.Loads
	if slices.Equal(loads, load.Kinds) {
		loads = []string{"all"}
	}
	for _, l := range loads {
		words = append(words, "--load", quote(l))
	}
	if len(s.LoadCPUs) > 0 {
		words = append(words, "--load-cpus", s.LoadCPUs.String())
	}
	for _, l := range slices.Concat(s.Config.Limits, s.durationLimits) {
		words = append(words, "--limit", quote(l.String()))
	}
	return strings.Join(append(words, "--duration", quote(confirmDuration(s.durationLimits))), " ")
}

// confirmDuration returns the longest duration in limits as the user wrote it, or defaultConfirmDuration if there is none.
func confirmDuration(limits []jitter.Limit) string {
	text := defaultConfirmDuration
	var longest time.Duration
	for _, l := range limits {
		_, d := l.Bound()
		if d > longest {
			longest = d
			_, text, _ = strings.Cut(l.String(), "=")
		}
	}
	return text
}

// quote returns s quoted as one word for a shell. If s has control characters, they are escaped, and the word has the form $'...'.
func quote(s string) string {
	if term.Plain(s) == s {
		return term.CommandLine([]string{s})
	}
	return "$'" + term.Plain(strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s)) + "'"
}
