// Command bench runs takt beside its peers and prints the figures as Markdown.
//
//	go run -C bench . [--rounds N] [--duration D] [suite...]
//
// A suite prints tables. Each row is a contender: takt with some settings, or a peer (another tool that does the same job). Each
// column is a figure, such as a percentile. A target is a bound that takt's figures should meet.
//
// Every contender runs in a process of its own, once per round, and the order
// rotates between rounds. Tables show medians over the rounds. The exit code is
// 1 if something could not be measured; a missed target only shows in its table.
//
// To add a suite, write a suite_NAME.go that calls register.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/takt/takt/ticker/isolate"
)

func main() {
	isolate.Main()
	if err := run(os.Args[1:]); err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) > 0 && args[0] == childFlag {
		return runRole(os.Stdout, args[1:])
	}

	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	rounds := flags.Int("rounds", 0, fmt.Sprintf("rounds per table (default %d, or the suite's own)", defaultRounds))
	duration := flags.Duration("duration", 0, fmt.Sprintf("whole seconds per run (default %v, or the suite's own)", defaultDuration))
	flags.Usage = func() {
		fmt.Printf("Usage: go run -C bench . [flags] [suite...]\n\n%s\nSuites (default all):\n", flags.FlagUsages())
		for _, s := range suites {
			fmt.Printf("  %-8s %s\n", s.name, s.about)
		}
	}
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.Changed("rounds") && *rounds < 1 {
		return errors.New("--rounds must be at least 1")
	}
	if flags.Changed("duration") && (*duration < time.Second || *duration%time.Second != 0) {
		return errors.New("--duration must be whole seconds, as cyclictest accepts nothing finer")
	}
	chosen, err := chooseSuites(flags.Args())
	if err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	env, err := newBenchEnv(ctx)
	if err != nil {
		return err
	}
	defer env.close()

	fmt.Println(describeMachine(env.cpus))
	var failures []error
	for _, s := range chosen {
		s.rounds = cmp.Or(*rounds, s.rounds, defaultRounds)
		s.duration = cmp.Or(*duration, s.duration, defaultDuration)
		failures = append(failures, runSuite(ctx, os.Stdout, env, s))
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
	}
	return errors.Join(failures...)
}
