package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

const (
	gateGroup        = 5  // the number of runs on each side when two groups are compared
	gateEqualPairs   = 25 // the number of before-and-after pairs for each of equalCases
	gatePlantedPairs = 5  // the number of before-and-after pairs for each of plantedCases
)

// This suite tests jitter compare as a regression gate. It should pass runs of an unchanged command, and catch injected regressions.
var _ = register(suite{
	name:     "gate",
	about:    "false alarms and catches of jitter compare --max-regression 10%",
	rounds:   1,
	duration: 5 * time.Second,
	needs:    []need{realTime, twoCPUs},
	tables: []table{{
		title: "comparisons of new runs at a period of 100 µs",
		note:  "The two sides are run in turns. Each run is compared once singly, and once in a group of five.",
		columns: []column{
			{"pairs", count}, {"pairs that fail", count}, {"pairs that need more runs", count},
			{"groups", count}, {"groups that fail", count}, {"groups that need more runs", count},
		},
		contenders: gateContenders(),
		targets: []target{
			atMost("equal pairs that fail", shareOf(equalCases, "pairs", failed), 1.0/30, percent),
			atMost("equal groups that do not pass", shareOf(equalCases, "groups", failed, undecided), 1.0/10, percent),
			atLeast("regressions stopped in pairs", shareOf(plantedCases, "pairs", failed, undecided), 1, percent),
			atLeast("regressions stopped in groups", shareOf(plantedCases, "groups", failed, undecided), 1, percent),
		},
	}},
})

// These suffixes name a verdict of jitter compare. They follow "pairs" or "groups" in the names of columns.
const (
	failed    = " that fail"
	undecided = " that need more runs"
)

// A gateCase describes two runs of jitter, "before" and "after", and the change between them.
type gateCase struct {
	name        string
	both, after []string // jitter's flags for both runs, and the further flags for the "after" run
	planter     string   // the name of a [planter] that runs during the "after" run; empty for none
	plantAfter  float64  // the fraction of the run that passes before the planter starts
}

var gateLoad = []string{"--load", "cpu,memory"}

// equalCases change nothing, so a comparison that fails is a false alarm.
var equalCases = []gateCase{
	{name: "unchanged, idle"},
	{name: "unchanged, loaded", both: gateLoad},
}

// plantedCases each inject a regression, so a comparison must not pass.
var plantedCases = []gateCase{
	{name: "FIFO to OTHER, loaded", both: gateLoad, after: []string{"--policy", "other"}},
	{name: "work from 20 to 30 µs", both: []string{"--work", "20us"}, after: []string{"--work", "30us"}},
	{name: "timer slack from 1 ns to 9 µs", both: []string{"--policy", "other", "--slack", "1ns"}, after: []string{"--slack", "9us"}},
	{name: "a task takes 100 µs in every ms", planter: "gaps of 100µs"},
	{name: "a task takes 1 ms five times a second", planter: "1ms at 5Hz"},
	{name: "a task takes 3 ms 24 times a second", planter: "burst"},
	{name: "a task takes most of the second half", planter: "90ms in 100ms", plantAfter: 0.5},
	{name: "a long system call, 140 times a second", planter: "poll"},
}

func gateContenders() (list []contender) {
	for _, g := range equalCases {
		list = append(list, g.contender(gateEqualPairs))
	}
	for _, g := range plantedCases {
		list = append(list, g.contender(gatePlantedPairs))
	}
	return list
}

// shareOf returns the fraction of the comparisons of cases that ended in one of verdicts. kind is "pairs" or "groups".
func shareOf(cases []gateCase, kind string, verdicts ...string) value {
	return func(r results) float64 {
		var some, all float64
		for _, g := range cases {
			for _, verdict := range verdicts {
				some += figure(g.name, kind+verdict)(r)
			}
			all += figure(g.name, kind)(r)
		}
		return some / all
	}
}

func (g gateCase) contender(pairs int) contender {
	return contender{name: g.name, run: func(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
		f := figures{}
		for range pairs / gateGroup {
			err := g.compareGroups(ctx, env, d, f)
			if err != nil {
				return nil, err
			}
		}
		return f, nil
	}}
}

// compareGroups makes gateGroup pairs of "before" and "after" runs. It compares each pair, then the two groups, and counts the
// verdicts in f.
func (g gateCase) compareGroups(ctx context.Context, env *benchEnv, d time.Duration, f figures) error {
	var dirs [2]string
	for side := range dirs {
		dir, err := os.MkdirTemp(env.dir, "gate")
		if err != nil {
			return err
		}
		dirs[side] = dir
	}
	unchanged := gateCase{both: g.both}
	for i := range gateGroup {
		name := fmt.Sprint(i, ".json")
		before, after := filepath.Join(dirs[0], name), filepath.Join(dirs[1], name)
		err := errors.Join(unchanged.measure(ctx, env, d, before), g.measure(ctx, env, d, after))
		if err != nil {
			return err
		}
		err = countVerdict(ctx, env, f, "pairs", before, after)
		if err != nil {
			return err
		}
	}
	return countVerdict(ctx, env, f, "groups", dirs[0], dirs[1])
}

// measure runs jitter for d with g's change applied, and saves the result at path.
func (g gateCase) measure(ctx context.Context, env *benchEnv, d time.Duration, path string) error {
	args := []string{"--period", "100us", "--duration", d.String(), "--cpus", fmt.Sprint(env.measuredCPU()), "--json", path}
	run, err := command{path: env.jitter, args: slices.Concat(args, g.both, g.after), timeout: d + grace}.start(ctx)
	if err != nil {
		return err
	}
	if g.planter != "" {
		time.Sleep(time.Duration(g.plantAfter * float64(d)))
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		planter, err := child(env.self, g.planter, d+grace).start(ctx)
		if err != nil {
			return err
		}
		defer func() {
			stop()
			<-planter.done
		}()
	}
	<-run.done
	return run.err
}

// countVerdict runs jitter compare on before and after, which are files or directories, and counts the verdict in f under kind. If the
// command fails without a verdict, countVerdict returns the error.
func countVerdict(ctx context.Context, env *benchEnv, f figures, kind, before, after string) error {
	p, err := command{path: env.jitter, args: []string{"compare", "--max-regression", "10%", before, after}, timeout: grace}.run(ctx)
	counts := map[string]float64{"": 1, failed: 0, undecided: 0}
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case exited && exit.ExitCode() == 3:
		counts[failed] = 1
	case exited && needsMoreRuns(p.stdout.Bytes()):
		counts[undecided] = 1
	case err != nil:
		return err
	}
	for verdict, count := range counts {
		f[kind+verdict] += count
	}
	return nil
}

// needsMoreRuns reports whether the output of jitter compare asks for more runs. The phrase may be wrapped across lines.
func needsMoreRuns(output []byte) bool {
	return bytes.Contains(bytes.Join(bytes.Fields(output), []byte(" ")), []byte("needs more runs"))
}
