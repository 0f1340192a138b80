package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

const (
	// longCycles is the number of long cycles in a run. It is below 32, the number of spikes that a result keeps for a thread.
	longCycles = 20
	// longLimit is above the length of a normal cycle, and below the length of a long one.
	longLimit = "finish.max=4ms"
	// longTimeout is the timeout of one run. It leaves time for a slow disk.
	longTimeout = time.Minute
)

// This suite watches programs that make some of their cycles long on purpose ("plant" them), each for a known reason.
var _ = register(suite{
	name:   "long",
	about:  "how often jitter watch names the planted culprit of a long cycle",
	rounds: 3,
	needs: []need{
		realTime, twoCPUs, needCompiler, needTaskset,
		needProgram("jackd", "jackd2 and libjack-jackd2-dev"), needProgram("rt-app", "rt-app"),
	},
	tables: []table{
		longTable("a C loop of 10ms", ownReasons, runLongLoop),
		longTable("a JACK client at 256 frames", ownReasons, runLongClient),
		longTable("rt-app at 10ms", rtAppReasons, runLongRTApp),
	},
})

// A longReason is a reason for which a program's cycles are long, and what jitter must report for such a cycle.
type longReason struct {
	name    string
	causes  []jitter.Cause // the causes that count as right
	culprit string         // a regular expression for the spike's culprit, without its PID
	summary string         // a substring that the spike's summary must contain
}

var blocked = []jitter.Cause{jitter.CauseBlocked}

// ownReasons are the reasons that are tested with the C programs, which implement them in long_cycles.h in [loopSources].
var ownReasons = []longReason{
	{name: "lock", causes: blocked, culprit: "holder"},
	{name: "pi-lock", causes: blocked, culprit: "holder"},
	{name: "inversion", causes: []jitter.Cause{jitter.CauseInversion}, culprit: "holder, preempted by hog"},
	{name: "worker", causes: blocked, culprit: "worker"},
	{name: "pipe", causes: blocked, culprit: "reader", summary: "pipe"},
	// The machine decides which takes longer: copying the data (an overrun) or waiting for the disk (blocked).
	{name: "fsync", causes: []jitter.Cause{jitter.CauseBlocked, jitter.CauseOverrun}, culprit: ".*/log"},
	{name: "fault", causes: []jitter.Cause{jitter.CausePageFault}},
	{name: "compute", causes: []jitter.Cause{jitter.CauseOverrun}, culprit: "plan_path"},
	{name: "preempted", causes: []jitter.Cause{jitter.CausePreempted}, culprit: "hog"},
}

// A longRun runs a program under jitter watch, with cycles that are long for the named reason. It returns the span of each long
// cycle.
type longRun func(ctx context.Context, env *benchEnv, reason string) (planted []span, err error)

func longTable(title string, reasons []longReason, run longRun) table {
	t := table{
		title: title,
		note: fmt.Sprintf("The limit is %s, and the duration is not used. The counts are those of all rounds. ", longLimit) +
			"A cycle is scored by the spike that overlaps it most. It is unnamed if there is none, or if that has no culprit.",
		columns: []column{{"planted", count}, {"named rightly", count}, {"unnamed", count}, {"named otherwise", count}},
		totals:  []string{"planted", "named rightly", "unnamed", "named otherwise"},
	}
	for _, reason := range reasons {
		t.contenders = append(t.contenders, contender{name: reason.name, run: reason.scored(run)})
		share := func(r results) float64 {
			return figure(reason.name, "named rightly")(r) / figure(reason.name, "planted")(r)
		}
		t.targets = append(t.targets, atLeast("named rightly, "+reason.name, share, 0.95, percent))
	}
	return t
}

// scored returns a contender's run function, which calls run and scores the spikes of the thread "control".
func (reason longReason) scored(run longRun) func(context.Context, *benchEnv, time.Duration) (figures, error) {
	return func(ctx context.Context, env *benchEnv, _ time.Duration) (figures, error) {
		planted, err := run(ctx, env, reason.name)
		if err != nil {
			return nil, err
		}
		result, err := takeWatchResult(env)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(result.Threads, func(t jitter.Thread) bool { return t.Name == "control" })
		if i < 0 || len(planted) != longCycles {
			return nil, fmt.Errorf("the program had %d long cycles, or jitter did not see its thread: %q", len(planted), result.Notes)
		}
		return reason.score(planted, result.Threads[i].Spikes), nil
	}
}

// score counts the planted cycles by what jitter reported for each: the right reason, no culprit, or something else.
func (reason longReason) score(planted []span, spikes []jitter.Spike) figures {
	f := figures{"planted": float64(len(planted)), "named rightly": 0, "unnamed": 0, "named otherwise": 0}
	for _, cycle := range planted {
		s := spikeOf(cycle, spikes)
		switch {
		case reason.isRight(s):
			f["named rightly"]++
		case s.Culprit == "":
			f["unnamed"]++
		default:
			f["named otherwise"]++
		}
	}
	return f
}

// spikeOf returns the spike that overlaps cycle most, or the zero Spike if none does.
func spikeOf(cycle span, spikes []jitter.Spike) jitter.Spike {
	byOverlap := func(a, b jitter.Spike) int { return cmp.Compare(cycle.overlap(spanOf(a)), cycle.overlap(spanOf(b))) }
	return slices.MaxFunc(append([]jitter.Spike{{}}, spikes...), byOverlap)
}

func (reason longReason) isRight(s jitter.Spike) bool {
	name, _, _ := strings.Cut(s.Culprit, " (pid ")
	isCulprit := regexp.MustCompile("^(" + reason.culprit + ")$").MatchString(name)
	return slices.Contains(reason.causes, s.Cause) && isCulprit && strings.Contains(s.Summary, reason.summary)
}

// watchLong runs the shell script under jitter watch, on the measured CPU and in env.dir, and returns what the script printed. It is an
// error unless jitter exits with code 3, which means that longLimit was exceeded.
func watchLong(ctx context.Context, env *benchEnv, script string) (string, error) {
	c := command{path: "sh", args: []string{"-c", `cd "$0"; ` + script, env.dir}, timeout: longTimeout}
	c = c.pinned(env).watched(env, "--thread", "control", "--limit", longLimit)
	p, err := c.under("sh", "-c", `"$@"; test $? = 3`, "sh").run(ctx)
	if err != nil {
		return "", err
	}
	return p.stdout.String(), nil
}

func runLongLoop(ctx context.Context, env *benchEnv, reason string) ([]span, error) {
	path, err := env.compile(ctx, "long_cycles.c")
	if err != nil {
		return nil, err
	}
	text, err := watchLong(ctx, env, fmt.Sprint("exec ./", filepath.Base(path), " ", reason, " ", longCycles))
	return printedSpans(text), err
}

func runLongClient(ctx context.Context, env *benchEnv, reason string) ([]span, error) {
	path, err := env.compile(ctx, "long_cycles_jack.c", "-ljack")
	if err != nil {
		return nil, err
	}
	const script = `export JACK_DEFAULT_SERVER=takt-bench JACK_NO_AUDIO_RESERVATION=1
		jackd -R -P 85 -d dummy -r 48000 -p 256 >/dev/null 2>&1 &
		./%s %s %d; status=$?; kill $!; wait; exit $status`
	text, err := watchLong(ctx, env, fmt.Sprintf(script, filepath.Base(path), reason, longCycles))
	return printedSpans(text), err
}

// printedSpans returns the spans of the long cycles in text, the output of a program that uses long_cycles.h.
func printedSpans(text string) (spans []span) {
	for line := range strings.Lines(text) {
		var s span
		if _, err := fmt.Sscan(line, &s.From, &s.To); err == nil {
			spans = append(spans, s)
		}
	}
	return spans
}

var rtAppReasons = []longReason{
	{name: "lock", causes: blocked, culprit: "other"},
	{name: "preempted", causes: []jitter.Cause{jitter.CausePreempted}, culprit: "other"},
	{name: "compute", causes: []jitter.Cause{jitter.CauseOverrun}, culprit: `ldexp|.* libm\.so.*`}, // rt-app's work is calls of ldexp
}

// rtAppPlan is a format string for rt-app's configuration. Its arguments are the number of long cycles, the events of a long cycle,
// and the definition of the task "other".
const rtAppPlan = `{
	"global": {"calibration": 100, "default_policy": "SCHED_FIFO", "log_basename": "own", "duration": 4},
	"tasks": {
		"control": {"loop": %d, "priority": 80, "phases": {
			"before": {"loop": 4, "runtime": 200, "timer": {"ref": "cycle", "period": 10000}},
			"long": {%s, "timer": {"ref": "cycle", "period": 10000}},
			"after": {"loop": 5, "runtime": 200, "timer": {"ref": "cycle", "period": 10000}}
		}},
		"other": {%s}
	}
}`

// rtAppTasks holds the last two arguments of rtAppPlan for each reason.
var rtAppTasks = map[string][2]string{
	"lock": {
		`"resume": "other", "sleep": 1000, "lock": "shared", "unlock": "shared"`,
		`"priority": 10, "suspend": "other", "lock": "shared", "runtime": 30000, "unlock": "shared"`,
	},
	"preempted": {`"runtime": 500, "resume": "other", "run": 500`, `"priority": 90, "suspend": "other", "runtime": 30000`},
	"compute":   {`"runtime": 30000`, `"priority": 10, "suspend": "other"`},
}

func runLongRTApp(ctx context.Context, env *benchEnv, reason string) ([]span, error) {
	plan := fmt.Appendf(nil, rtAppPlan, longCycles, rtAppTasks[reason][0], rtAppTasks[reason][1])
	if err := os.WriteFile(filepath.Join(env.dir, "plan.json"), plan, 0o600); err != nil {
		return nil, err
	}
	_, err := watchLong(ctx, env, "exec rt-app plan.json")
	log, readErr := os.ReadFile(filepath.Join(env.dir, "own-control-0.log"))
	return loggedSpans(string(log)), errors.Join(err, readErr)
}

// loggedSpans returns the spans of the long cycles in rt-app's log of rtAppPlan, where the fifth of every ten cycles is long. The
// log's fifth and sixth columns are a cycle's start and end, in µs on the monotonic clock.
func loggedSpans(log string) (spans []span) {
	wallOffset := time.Now().UnixNano() - int64(rt.Now())
	cycles := 0
	for line := range strings.Lines(log) {
		var unused, start, end int64
		if _, err := fmt.Sscan(line, &unused, &unused, &unused, &unused, &start, &end); err != nil {
			continue
		}
		cycles++
		if cycles%10 == 5 {
			spans = append(spans, span{start*1000 + wallOffset, end*1000 + wallOffset})
		}
	}
	return spans
}
