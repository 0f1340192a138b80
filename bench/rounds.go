package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// runSuite measures every table of s, and prints it to w. If a need of s is not met, runSuite prints the reason and skips the suite.
func runSuite(ctx context.Context, w io.Writer, env *benchEnv, s suite) error {
	fmt.Fprintf(w, "\n## %s: %s\n", s.name, s.about)
	for _, need := range s.needs {
		if err := need(env); err != nil {
			fmt.Fprintf(w, "\nSkipped: %v.\n", err)
			return nil
		}
	}
	var failures []error
	for _, t := range s.tables {
		fmt.Fprintf(w, "\n### %s (median of %d × %v)\n\n", t.title, s.rounds, s.duration)
		r, err := runTable(ctx, env, s, t)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			fmt.Fprintln(w, "Failed.")
			failures = append(failures, fmt.Errorf("%s, %s: %w", s.name, t.title, err))
			continue
		}
		printTable(w, t, r)
	}
	return errors.Join(failures...)
}

// runTable runs every contender of t once per round. It returns each figure's median over the rounds, or its sum if t.totals lists
// it.
func runTable(ctx context.Context, env *benchEnv, s suite, t table) (_ results, err error) {
	if t.load != nil {
		args := t.load
		if t.loadOn != nil {
			args = append([]string{"--taskset", cpuList(t.loadOn(env))}, args...)
		}
		stop, startErr := startLoad(ctx, env, args)
		if startErr != nil {
			return nil, startErr
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	runs := map[string][]figures{}
	for round := range s.rounds {
		for _, c := range rotate(t.contenders, round) {
			var f figures
			if c.inChild != nil {
				f, err = runInChild(ctx, env, s, t, c)
			} else {
				f, err = c.run(ctx, env, s.duration)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			runs[c.name] = append(runs[c.name], f)
		}
	}
	r := results{}
	for name, all := range runs {
		r[name] = medians(all)
		maps.Copy(r[name], totals(all, t.totals))
	}
	return r, nil
}

// runInChild runs c.inChild in a child process, and returns its figures. Unless those include "CPU", it adds the child's CPU use.
func runInChild(ctx context.Context, env *benchEnv, s suite, t table, c contender) (figures, error) {
	cmd := child(env.self, c.role(s, t), s.duration)
	cmd.unprivileged = c.unprivileged
	p, err := cmd.run(ctx)
	if err != nil {
		return nil, err
	}
	f := figures{"CPU": p.cpu.Seconds() / p.elapsed.Seconds()}
	err = p.result(&f)
	return f, err
}

// rotate returns s starting from its nth element, so that no contender always runs first or always inherits a warm machine.
func rotate[T any](s []T, n int) []T {
	n %= len(s)
	return slices.Concat(s[n:], s[:n])
}
