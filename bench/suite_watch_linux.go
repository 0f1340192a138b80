package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

var _ = register(suite{
	name:   "watch",
	about:  "what jitter watch sees of other programs, beside their own figures and perf record",
	rounds: 3,
	needs:  []need{realTime, twoCPUs, needCyclictest, needPerf, needCompiler, needPython, needChrt, needTaskset},
	tables: []table{agreementTable(), watchedCausesTable(), manyThreadsTable()},
})

var _ = register(suite{
	name:     "watch-cost",
	about:    "how much later a program wakes for being watched, and the CPU time that watching takes, beside perf sched",
	rounds:   11,
	duration: time.Second,
	needs:    []need{realTime, twoCPUs, needPerf, needCompiler, needChrt, needTaskset},
	tables:   []table{watchCostTable(), watchCPUTable()},
})

// absoluteProgram is the C loop that sleeps until absolute deadlines.
var absoluteProgram = cProgram("C, clock_nanosleep", "absolute", unix.CLOCK_MONOTONIC)

// agreementTable returns a table that compares what jitter watch measures with what each [watchedProgram] measures itself.
func agreementTable() table {
	t := table{
		title: "against the program's own figures: 200µs, FIFO",
		note: "Each difference is taken within one run, without its sign. Incomplete and void count the runs of all rounds. " +
			"A run is void if the program's own maximum is negative, as after some overruns of cyclictest -x: only its count is used. " +
			"jitter's sample ends when the thread gets the CPU, and the program's when it has read the clock. " +
			"Python's also includes the interpreter's way into the sleep, which takes a length.",
		columns: []column{
			{"own count", count}, {"seen", count}, {"count differs", finePercent},
			{"own p50", nanoseconds}, {"p50 differs", nanoseconds}, {"own max", nanoseconds}, {"max differs", nanoseconds},
			{"incomplete", count}, {"void", count},
		},
		totals: []string{"incomplete", "void"},
	}
	for _, s := range []watchedProgram{
		cyclictestProgram(), cyclictestProgram("-r"), cyclictestProgram("-x"),
		cyclictestProgram("-x", "-i5000"), // a longer period, so that some runs have no overrun even on a machine that stalls
		absoluteProgram,
		cProgram("C, timerfd and epoll", "timerfd", unix.CLOCK_MONOTONIC),
		cProgram("C, condition on CLOCK_REALTIME", "condition", unix.CLOCK_REALTIME),
		cProgram("C, POSIX timer", "posix", unix.CLOCK_MONOTONIC),
		cProgram("C, ppoll", "poll", unix.CLOCK_MONOTONIC),
		pythonProgram, goProgram,
	} {
		t.contenders = append(t.contenders, contender{name: s.name, run: s.agreement})
		t.targets = append(t.targets,
			atMost("count, "+s.name, figure(s.name, "count differs"), 0.001, finePercent),
			atMost("p50, "+s.name, figure(s.name, "p50 differs"), float64(2*time.Microsecond), nanoseconds),
			atMost("max, "+s.name, figure(s.name, "max differs"), float64(10*time.Microsecond), nanoseconds))
	}
	return t
}

// agreement runs the program under jitter watch for d, and returns the figures of compareWith.
func (s watchedProgram) agreement(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
	own, result, err := s.watch(ctx, env, d)
	if err != nil {
		return nil, err
	}
	return own.compareWith(result)
}

// compareWith returns the differences between the program's own report and the SCHED_FIFO thread of result. It ignores other threads,
// because cyclictest's main thread makes timed waits too.
func (own selfReport) compareWith(result jitter.Result) (figures, error) {
	fifo := slices.DeleteFunc(slices.Clone(result.Threads), func(t jitter.Thread) bool { return t.Policy != rt.FIFO })
	if len(fifo) != 1 {
		return nil, fmt.Errorf("jitter's result has %d FIFO threads, not one: %q", len(fifo), result.Notes)
	}
	seen := fifo[0].Wake
	f := figures{
		"own count":     own.Count,
		"seen":          float64(seen.Count),
		"count differs": math.Abs(float64(seen.Count)-own.Count) / own.Count,
		"incomplete":    incomplete(result),
		"void":          0,
	}
	// cyclictest -x can skip the periods of an overrun twice. Its latencies are then negative, and one of them becomes its maximum.
	if own.Max < 0 {
		f["void"] = 1
		return f, nil
	}
	f["own p50"] = own.P50
	f["p50 differs"] = math.Abs(float64(seen.P50) - own.P50)
	f["own max"] = own.Max
	f["max differs"] = math.Abs(float64(seen.Max) - own.Max)
	return f, nil
}

// incomplete returns 1 if result does not cover the whole run, and otherwise 0.
func incomplete(result jitter.Result) float64 {
	if result.Verdict == jitter.Incomplete || result.Ending != jitter.Complete {
		return 1
	}
	return 0
}

// watchCostTable returns a table of the latency that the C loop measures itself: alone, under jitter watch, and under perf sched.
func watchCostTable() table {
	const watched, perf = "jitter watch", "perf sched record"
	row := func(name string, wrap func(*benchEnv, command) command) contender {
		return contender{name: name, run: func(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
			own, err := absoluteProgram.run(ctx, env, d, func(c command) command { return wrap(env, c) })
			return figures{"own p50": own.P50}, err
		}}
	}
	return table{
		title:   "the C loop's own figures: 200µs, FIFO",
		columns: []column{{"own p50", nanoseconds}},
		contenders: []contender{
			row("alone", func(_ *benchEnv, c command) command { return c }),
			{name: watched, run: absoluteProgram.agreement}, // agreement fails unless jitter saw the loop
			row(perf, underPerfSched),
		},
		targets: []target{atMost("own p50, (watched − under perf) / alone", func(r results) float64 {
			return excess("own p50", watched, perf)(r) / figure("alone", "own p50")(r)
		}, 0.05, times)},
	}
}

func underPerfSched(env *benchEnv, c command) command {
	_ = os.Remove(perfFile(env)) // otherwise perf keeps the old file under another name
	return c.under("perf", "sched", "record", "--no-buildid", "--no-buildid-cache", "--output", perfFile(env), "--")
}

// busyProgram makes 40,000 waits a second.
var busyProgram = cLoop{method: "absolute", clock: unix.CLOCK_MONOTONIC, period: 400 * time.Microsecond, threads: 16}

// watchCPUTable returns a table of the CPU time that jitter watch and perf sched need to trace busyProgram.
func watchCPUTable() table {
	const watched, perf = "jitter watch", "perf sched record and timehist"
	// row returns a contender that measures a tool's CPU time, without that of the traced program. wrap puts the program under the
	// tool, and report returns the commands that analyse the recording afterwards.
	row := func(name string, wrap func(*benchEnv, command) command, report func(*benchEnv) []command) contender {
		return contender{name: name, run: func(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
			const longer = 3 // a longer run makes the tools' start-up cost count for less
			c, err := busyProgram.command(ctx, env, longer*d)
			if err != nil {
				return nil, err
			}
			p, err := wrap(env, c).run(ctx)
			if err != nil {
				return nil, err
			}
			var own selfReport
			if err := p.result(&own); err != nil {
				return nil, err
			}
			cpu := p.cpu - time.Duration(own.CPU)
			for _, c := range report(env) {
				if p, err = c.run(ctx); err != nil {
					return nil, err
				}
				cpu += p.cpu
			}
			return figures{"tool's CPU": float64(cpu) / float64(longer*d), "program's CPU": own.CPU / float64(longer*d)}, nil
		}}
	}
	timehist := func(env *benchEnv) []command {
		return []command{{path: "sh", args: []string{"-c", `exec perf sched timehist --input "$0" >/dev/null`, perfFile(env)}, timeout: grace}}
	}
	return table{
		title:   "40,000 waits a second in 16 ordinary threads, for three times the duration",
		note:    "The program's CPU time includes what the kernel spends on tracing it.",
		columns: []column{{"tool's CPU", percent}, {"program's CPU", percent}},
		contenders: []contender{
			row(watched, func(env *benchEnv, c command) command { return c.watched(env) }, func(*benchEnv) []command { return nil }),
			row(perf, underPerfSched, timehist),
		},
		targets: []target{atMost("tool's CPU, jitter / perf", ratio("tool's CPU", watched, perf), 1, times)},
	}
}

func watchedCausesTable() table {
	t := scenariosTable("planted causes: the C loop, 100µs, FIFO", []scenario{longPollScenario, burstScenario, stopScenario, quotaScenario},
		func(sc scenario) contender { return contender{name: sc.name, run: sc.runWatched} })
	t.note += " Under the quota the loop is an ordinary task on a timerfd, and works for 60µs in each cycle. " +
		"Absent culprits and incomplete results are those of all rounds."
	t.columns = append(t.columns, column{"incomplete", count})
	t.totals = []string{"absent culprits", "incomplete"}
	return t
}

// runWatched runs the scenario on the C loop. jitter watches from outside the loop's process and cgroup.
func (sc scenario) runWatched(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
	loop, err := sc.watchedLoop(ctx, env, d)
	if err != nil {
		return nil, err
	}
	wrap := func(c command) command { return c.watched(env).underPerf(env.measuredCPU(), perfFile(env)) }
	run, actions, err := sc.disturb(ctx, env, d, loop, wrap)
	if err != nil {
		return nil, err
	}
	result, err := takeWatchResult(env)
	if err := errors.Join(run.err, err); err != nil {
		return nil, err
	}
	// SIGSTOP and SIGCONT wake the program's main thread too, so keep only the loop's thread.
	result.Threads = slices.DeleteFunc(result.Threads, func(t jitter.Thread) bool { return t.Name != "cycle" })
	if len(result.Threads) != 1 || result.Ranking == nil {
		return nil, fmt.Errorf("jitter's result has %d threads, or no ranking: %q", len(result.Threads), result.Notes)
	}
	f, err := sc.scoreResult(ctx, env, result, actions)
	if err != nil {
		return nil, err
	}
	f["incomplete"] = incomplete(result)
	return f, nil
}

// watchedLoop returns the command of the C loop that the scenario disturbs. The loop runs for about d.
func (sc scenario) watchedLoop(ctx context.Context, env *benchEnv, d time.Duration) (command, error) {
	if !sc.quota {
		c, err := cLoop{method: "absolute", clock: unix.CLOCK_MONOTONIC, period: scenarioPeriod}.command(ctx, env, d)
		return c.pinnedFIFO(env), err
	}
	// Like jitter's own loop, a timerfd loop skips the deadlines that pass while it is throttled. Those are about two in three, so
	// the cycles of d/3 take about d.
	loop := cLoop{method: "timerfd", clock: unix.CLOCK_MONOTONIC, period: scenarioPeriod, work: 60 * time.Microsecond}
	c, err := loop.command(ctx, env, d/3)
	return c.pinned(env), err
}

// manyThreadsProgram makes 100,000 waits a second.
var manyThreadsProgram = watchedProgram{
	command: cLoop{method: "absolute", clock: unix.CLOCK_MONOTONIC, period: 640 * time.Microsecond, threads: 64}.command,
}

func manyThreadsTable() table {
	const watched = "jitter watch"
	alone := func(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
		own, err := manyThreadsProgram.run(ctx, env, d, func(c command) command { return c })
		return figures{"own count": own.Count, "own p50": own.P50}, err
	}
	return table{
		title: "100,000 waits a second in 64 ordinary threads, unpinned",
		note:  "Lost wake-ups and incomplete results are those of all rounds. jitter's CPU is its result's CPU time over its duration.",
		columns: []column{
			{"own count", count}, {"seen", finePercent}, {"lost", count}, {"incomplete", count},
			{"jitter's CPU", percent}, {"own p50", nanoseconds},
		},
		totals:     []string{"lost", "incomplete"},
		contenders: []contender{{name: "alone", run: alone}, {name: watched, run: watchManyThreads}},
		targets: []target{
			atMost("wake-ups lost", figure(watched, "lost"), 0, count),
			atMost("incomplete results", figure(watched, "incomplete"), 0, count),
			atMost("jitter's share of a CPU", figure(watched, "jitter's CPU"), 0.2, percent),
		},
	}
}

func watchManyThreads(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
	own, result, err := manyThreadsProgram.watch(ctx, env, d)
	if err != nil {
		return nil, err
	}
	var seen float64
	for _, t := range result.Threads {
		seen += float64(t.Wake.Count)
	}
	return figures{
		"own count":    own.Count,
		"seen":         seen / own.Count,
		"lost":         max(0, own.Count-seen),
		"incomplete":   incomplete(result),
		"jitter's CPU": float64(result.CPUTime) / float64(result.Duration),
		"own p50":      own.P50,
	}, nil
}
