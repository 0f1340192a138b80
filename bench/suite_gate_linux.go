package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

const (
	gateRunLength = 400 * time.Millisecond // short runs are the hardest to judge
	gateRepeats   = 20                     // runs of the unchanged command
	gateGroup     = 5
	gateTrials    = 100 // comparisons behind each figure
)

var _ = register(suite{
	name:   "gate",
	about:  "false alarms and catches of jitter compare --max-regression 25%",
	rounds: 1,
	needs:  []need{realTime, twoCPUs},
	tables: []table{{
		title:   "the share of comparisons that fail, between runs of 0.4 s",
		note:    "The two sides are run in turns. Each comparison draws its runs at random, and no run is on both sides.",
		columns: []column{{"singly", percent}, {"in fives", percent}},
		contenders: []contender{
			gateCase{}.contender("unchanged, idle"),
			gateCase{both: gateLoad}.contender("unchanged, loaded"),
			gateCase{both: gateLoad, after: []string{"--policy", "other"}}.contender("FIFO to OTHER, loaded"),
			gateCase{both: []string{"--work", "20us"}, after: []string{"--work", "40us"}}.contender("doubled work"),
			gateCase{planter: "gaps of 100µs"}.contender("planted task"),
		},
		targets: gateTargets(),
	}},
})

var gateLoad = []string{"--load", "cpu,memory"}

func gateTargets() (targets []target) {
	for _, way := range []string{"singly", "in fives"} {
		for _, name := range []string{"unchanged, idle", "unchanged, loaded"} {
			targets = append(targets, atMost(name+", "+way, figure(name, way), 0.03, percent))
		}
		for _, name := range []string{"FIFO to OTHER, loaded", "doubled work", "planted task"} {
			targets = append(targets, atLeast(name+", "+way, figure(name, way), 1, percent))
		}
	}
	return targets
}

// A gateCase is a command, and what changes between before and after.
type gateCase struct {
	both, after []string // flags
	planter     string   // runs beside after
}

func (g gateCase) contender(name string) contender {
	return contender{name: name, run: func(ctx context.Context, l *lab, _ time.Duration) (figures, error) {
		before, after, err := g.collect(ctx, l)
		if err != nil {
			return nil, err
		}
		f := figures{}
		for way, size := range map[string]int{"singly": 1, "in fives": gateGroup} {
			f[way], err = failingShare(ctx, l, before, after, size)
			if err != nil {
				return nil, err
			}
		}
		return f, nil
	}}
}

// collect returns the results of both sides.
func (g gateCase) collect(ctx context.Context, l *lab) (before, after [][]byte, err error) {
	repeats := gateGroup
	if g.after == nil && g.planter == "" {
		repeats = gateRepeats / 2
	}
	for range repeats {
		first, err := gateRun(ctx, l, "", g.both)
		if err != nil {
			return nil, nil, err
		}
		second, err := gateRun(ctx, l, g.planter, slices.Concat(g.both, g.after))
		if err != nil {
			return nil, nil, err
		}
		before = append(before, first)
		after = append(after, second)
	}
	return before, after, nil
}

func gateRun(ctx context.Context, l *lab, planter string, flags []string) ([]byte, error) {
	if planter != "" {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		p, err := command{path: l.self, args: []string{plantFlag, planter, grace.String()}, timeout: grace}.start(ctx)
		if err != nil {
			return nil, err
		}
		defer func() {
			stop()
			<-p.done
		}()
	}
	args := []string{"--duration", gateRunLength.String(), "--cpus", fmt.Sprint(l.measuredCPU()), "--json", "-"}
	p, err := command{path: l.jitter, args: append(args, flags...), timeout: grace}.run(ctx)
	if err != nil {
		return nil, err
	}
	return p.stdout.Bytes(), nil
}

// failingShare compares draws of so many results from each side. A comparison without a verdict is an error.
func failingShare(ctx context.Context, l *lab, before, after [][]byte, size int) (float64, error) {
	const exitFail = 3
	random := rand.New(rand.NewPCG(1, 1))
	failures := 0
	for range gateTrials {
		args := []string{"compare", "--max-regression", "25%"}
		for side, results := range [][][]byte{before, after} {
			path, err := saveDraw(filepath.Join(l.dir, fmt.Sprint("gate-", size, "-", side)), results, random.Perm(len(results))[:size])
			if err != nil {
				return 0, err
			}
			args = append(args, path)
		}
		_, err := command{path: l.jitter, args: args, timeout: grace}.run(ctx)
		exit, ok := errors.AsType[*exec.ExitError](err)
		if ok && exit.ExitCode() == exitFail {
			failures++
		} else if err != nil {
			return 0, err
		}
	}
	return float64(failures) / gateTrials, nil
}

// saveDraw writes the drawn results. It returns the directory, or the file if there is only one.
func saveDraw(dir string, results [][]byte, drawn []int) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	for i, index := range drawn {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".json")), results[index], 0o600); err != nil {
			return "", err
		}
	}
	if len(drawn) == 1 {
		return filepath.Join(dir, "0.json"), nil
	}
	return dir, nil
}
