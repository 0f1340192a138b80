// Package sweep implements jitter sweep. It measures what each step of tuning (see tunings) gains on this machine, and finds the
// cheapest settings that meet given limits. Cheaper settings are those of an earlier step.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// rounds is how many times each step is measured. Three is the fewest for which the median ignores one bad round.
const rounds = 3

// A Report is the outcome of a sweep.
type Report struct {
	CPUs     string            `json:"cpus"`
	Period   string            `json:"period"`
	Rounds   int               `json:"rounds"`
	Round    jitter.Nanos      `json:"round_ns"`     // the length of the shortest round of Steps, or 0 if there was none
	MaxRound jitter.Nanos      `json:"max_round_ns"` // the length of the longest round
	Load     string            `json:"load,omitempty"`
	Limits   []jitter.Limit    `json:"limits"`
	Verdict  jitter.Verdict    `json:"verdict"` // Pass if some settings met the limits
	Notes    []string          `json:"notes,omitempty"`
	Machine  map[string]string `json:"machine"`
	Steps    []Step            `json:"steps"`
	// Flags holds the flags of the cheapest step that met the limits at Period. ShortestFlags holds those for the shortest period
	// that met the limits. Each is empty if there is no such step.
	Flags         string `json:"flags,omitempty"`
	ShortestFlags string `json:"shortest_flags,omitempty"`
	// Shortest has the figures for ShortestFlags, if their period is not Period. Otherwise it is nil.
	Shortest *Step `json:"shortest,omitempty"`
	// Trials are the steps that the search measured at other periods, in the order tried.
	Trials []Step `json:"trials,omitempty"`
	// Confirm is the command for a long run with Flags, and Go has the same settings for a program.
	Confirm string `json:"confirm,omitempty"`
	Go      string `json:"go,omitempty"`
	// ShortestConfirm and ShortestGo are the command and the Go settings for Shortest.
	ShortestConfirm string `json:"shortest_confirm,omitempty"`
	ShortestGo      string `json:"shortest_go,omitempty"`

	cheapest *Step // the step that Flags describes; nil if none passed at Period
	compared bool  // every step has had all its rounds
}

// Invalidate removes every pass and recommendation. Call it for a sweep whose load was disturbed.
func (r *Report) Invalidate() {
	r.Verdict = jitter.Incomplete
	r.Flags = ""
	r.ShortestFlags = ""
	r.Shortest = nil
	r.Confirm = ""
	r.Go = ""
	r.ShortestConfirm = ""
	r.ShortestGo = ""
	for _, steps := range [][]Step{r.Steps, r.Trials} {
		for i := range steps {
			steps[i].Passes = 0
			steps[i].Marginal = false
			if steps[i].Verdict == jitter.Pass {
				steps[i].Verdict = jitter.Incomplete
			}
		}
	}
}

// A Sweep holds the settings and the state of one sweep. The caller sets the exported fields, and calls [Sweep.Run].
type Sweep struct {
	Config   jitter.Config // the base settings; Config.Duration bounds the whole sweep
	Loads    []string      // the background loads, as load.Parse returns them
	LoadCPUs rt.CPUSet     // the CPUs of the loads, if the user named them
	Measure  func(context.Context, jitter.Config) (*jitter.Result, error)
	Now      func() rt.Time
	FindTick func() KernelTick

	tick      KernelTick
	end       rt.Time         // the time by which the sweep must finish
	overheads []time.Duration // for each run so far, the time that it took beyond its duration

	durationLimits []jitter.Limit // the limits on duration, which apply only to the long run that confirms the result
	memoryLocked   bool           // the runs were able to lock memory
	priority       jitter.Count   // the priority that the real-time steps obtained
}

// Run measures the steps and returns the report. If ctx ends or time runs out, the report is incomplete but holds what was measured.
func (s *Sweep) Run(ctx context.Context) (*Report, error) {
	c := &s.Config
	s.end = s.Now().Add(c.Duration)
	r := &Report{
		CPUs:    c.CPUs.String(),
		Period:  c.Rate.String(),
		Rounds:  rounds,
		Load:    strings.Join(s.Loads, ","),
		Limits:  []jitter.Limit{},
		Verdict: jitter.None,
	}
	s.adaptLimits(r)
	minDuration := s.minDuration(assumedOverhead)
	if c.Duration < minDuration {
		return nil, fmt.Errorf("a sweep at a period of %v needs a duration of at least %v", c.Rate, ceilSeconds(minDuration))
	}
	compareEnd := s.Now().Add(c.Duration / s.parts())
	s.tick = s.FindTick()
	steps, err := s.probe(ctx, r)
	if err == nil {
		err = s.compare(ctx, r, steps, compareEnd)
	}
	if err == nil && len(c.Limits) > 0 {
		err = s.search(ctx, r, steps)
	}
	s.recommend(r)
	switch {
	case ctx.Err() != nil:
		r.markIncomplete("The sweep was cut short.")
	case errors.Is(err, errOutOfTime):
		r.markIncomplete(s.outOfTimeNote(r))
	default:
		return r, err
	}
	return r, nil
}

// markIncomplete marks r incomplete and adds note. A step that passed with too few rounds also becomes incomplete.
func (r *Report) markIncomplete(note string) {
	r.Verdict = jitter.Incomplete
	r.Notes = append(r.Notes, note)
	for i := range r.Steps {
		step := &r.Steps[i]
		if step.Verdict == jitter.Pass && step.Rounds < rounds {
			step.Verdict = jitter.Incomplete
		}
	}
}

// outOfTimeNote returns a note that says what the sweep had no time for, why, and what duration would be enough.
func (s *Sweep) outOfTimeNote(r *Report) string {
	what := "The sweep"
	if r.compared {
		what = "The search for the shortest period"
	}
	overhead := s.meanOverhead()
	enough := 2 * max(s.minDuration(overhead), s.Config.Duration) // the search makes up to twice the runs of the comparison
	return fmt.Sprintf("%s ran out of time. A round needs at least %s, and starting and stopping one took %s on average. "+
		"Give it a longer --duration, such as %s.",
		what, term.Length(jitter.Nanos(s.minRoundLength(s.Config.Rate))), term.Length(jitter.Nanos(overhead)),
		units.Exact(ceilSeconds(enough)))
}

// adaptLimits fits s.Config.Limits to short runs: it sets aside any limit on duration, and adds one on missed deadlines if the
// other limits lack it. It notes each change in r.
func (s *Sweep) adaptLimits(r *Report) {
	on := func(key string) func(jitter.Limit) bool {
		return func(l jitter.Limit) bool { return l.Key() == key }
	}
	limits := slices.DeleteFunc(slices.Clone(s.Config.Limits), on("duration"))
	s.durationLimits = slices.DeleteFunc(slices.Clone(s.Config.Limits), func(l jitter.Limit) bool { return l.Key() != "duration" })
	if len(s.durationLimits) > 0 {
		r.Notes = append(r.Notes, "A limit on duration applies only to the confirming run.")
	}
	if len(limits) > 0 && !slices.ContainsFunc(limits, on("missed")) {
		missed, _ := jitter.ParseLimit("missed=1%")
		limits = append(limits, missed)
		r.Notes = append(r.Notes, "The limit missed=1% was added: without one, a period that is mostly missed could pass.")
	}
	s.Config.Limits = limits
	r.Limits = append(r.Limits, limits...)
}

// measure runs step at rate for the duration length, and judges the result.
// It returns errOutOfTime if the run would end after the sweep.
func (s *Sweep) measure(ctx context.Context, step stepConfig, rate ticker.Rate, length time.Duration) (*jitter.Result, error) {
	from := s.Now()
	typical, _ := s.overhead()
	if from.Add(length+typical) > s.end {
		return nil, errOutOfTime
	}
	c := s.configAt(step, rate)
	c.Duration = length
	c.RetainHeap = true
	result, err := s.Measure(ctx, c)
	if err != nil {
		return nil, err
	}
	s.overheads = append(s.overheads, s.Now().Sub(from)-length)
	result.Judge(s.Config.Limits...)
	return result, ctx.Err()
}

// compare measures every step once in each round, so that slow changes in the machine affect all alike.
// Each round starts at a different step. The rounds finish by end, unless that would make them too short.
func (s *Sweep) compare(ctx context.Context, r *Report, steps []*Step, end rt.Time) error {
	rate := s.Config.Rate
	runsLeft := rounds * len(steps)
	for round := range rounds {
		// The steps of a round get the same length, unless the round falls behind.
		planned := s.roundLength(rate, end, runsLeft)
		for i := range steps {
			step := steps[(i+round*len(steps)/rounds)%len(steps)]
			length := min(planned, s.roundLength(rate, end, runsLeft))
			result, err := s.measure(ctx, step.config, rate, length)
			if err != nil {
				return err
			}
			runsLeft--
			step.addRound(result)
			r.MaxRound = max(r.MaxRound, jitter.Nanos(length))
			r.Round = min(cmp.Or(r.Round, r.MaxRound), jitter.Nanos(length))
		}
	}
	r.compared = true
	cheapest := slices.IndexFunc(steps, func(s *Step) bool { return s.Verdict == jitter.Pass })
	if cheapest >= 0 {
		r.cheapest = steps[cheapest]
		r.Flags = r.cheapest.Flags
	}
	return nil
}
