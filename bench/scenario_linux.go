package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/takt/takt/jitter"
)

// scenarioPeriod is the period of the loop that a scenario disturbs.
const scenarioPeriod = 100 * time.Microsecond

// A scenario is one way to make a loop late on purpose, to check that jitter names the right cause. Injecting the cause is called
// planting it; see [planter]. The loop is jitter's own, or that of a program which jitter watches.
type scenario struct {
	name  string
	flags string // further flags for jitter, separated by spaces
	// plant disturbs the process pid for d, and returns the span of each disturbance (an "action").
	plant func(ctx context.Context, env *benchEnv, pid int, d time.Duration) ([]span, error)
	// isRight accepts the correct cause and culprit. If it is nil, the spikes are not compared with the actions, but are still
	// checked for culprits that did not run.
	isRight causeMatcher
	// minLatency is the shortest spike that this scenario can cause. A shorter spike does not count as planted, even within an
	// action.
	minLatency time.Duration
	// keepsOffCPU says that the cause blocks the loop whichever task runs meanwhile, so a spike counts as planted even if other
	// programs had the CPU.
	keepsOffCPU bool
	// quota says that the loop runs alone in a cgroup with a CPU quota.
	quota bool
}

// run runs the scenario on jitter's own loop for d, under perf record, and returns the figures of scoreResult.
func (sc scenario) run(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
	result, actions, err := sc.measure(ctx, env, d, func(c command) command { return c.underPerf(env.measuredCPU(), perfFile(env)) })
	if err != nil {
		return nil, err
	}
	return sc.scoreResult(ctx, env, result, actions)
}

// scoreResult returns the figures of [score] for the first thread of result, using the planted actions and the data that perf
// recorded. It adds "awake", the number of planted spikes in which the thread mostly waited for the CPU, and "of those, named", the
// fraction of these that have the right cause and culprit. "unknown, ranked" is from [unknownShare].
func (sc scenario) scoreResult(ctx context.Context, env *benchEnv, result jitter.Result, actions []span) (figures, error) {
	timeslices, wakeUps, err := readPerfData(ctx, perfFile(env))
	if err != nil {
		return nil, err
	}
	wasPlanted := func(s jitter.Spike) bool {
		return s.Latency.Duration() >= sc.minLatency && isPlanted(s, actions) && (sc.keepsOffCPU || !causedByOthers(s, timeslices))
	}
	spikes := result.Threads[0].Spikes
	thread := "jitter"
	if result.Threads[0].Watched != nil {
		thread = result.Threads[0].Name
	}
	f := score(spikes, wasPlanted, timeslices, sc.isRight)
	plantedWhileRunnable := func(s jitter.Spike) bool { return wasPlanted(s) && waitedRunnable(s, thread, wakeUps, timeslices) }
	awake := score(spikes, plantedWhileRunnable, timeslices, sc.isRight)
	if awake["planted"] > 0 {
		f["awake"] = awake["planted"]
		f["of those, named"] = awake["named rightly"]
	}
	f["unknown, ranked"] = unknownShare(result.Ranking)
	return f, nil
}

// unknownShare returns the fraction of the spikes in ranking whose cause is unknown.
func unknownShare(ranking *jitter.Ranking) float64 {
	var all, unknown float64
	for _, c := range ranking.Culprits {
		all += float64(c.Spikes)
		if c.Cause == jitter.CauseUnknown {
			unknown += float64(c.Spikes)
		}
	}
	return unknown / max(all, 1)
}

// measure runs jitter for d, with its command passed through wrap, and plants the cause meanwhile. It returns jitter's result, and
// the spans in which the cause was planted.
func (sc scenario) measure(
	ctx context.Context, env *benchEnv, d time.Duration, wrap func(command) command,
) (r jitter.Result, actions []span, err error) {
	c := jitterCommand(env, []int{env.measuredCPU()}, scenarioPeriod, d, strings.Fields(sc.flags)...)
	if sc.quota { // a quota limits only SCHED_OTHER, which has no --priority
		i := slices.Index(c.args, "--priority")
		c.args = slices.Delete(c.args, i, i+2)
	}
	run, actions, err := sc.disturb(ctx, env, d, c, wrap)
	if err != nil {
		return r, nil, err
	}
	// jitter also exits with an error if a limit is exceeded, but it then prints a result. So run.err matters only without a result.
	if err := json.Unmarshal(run.stdout.Bytes(), &r); err != nil {
		return r, nil, errors.Join(run.err, err)
	}
	if r.Verdict == jitter.Incomplete {
		return r, nil, fmt.Errorf("the run is incomplete: %q", r.Notes)
	}
	return r, actions, nil
}

// disturb runs the command wrap(loop), which lasts for d, and plants the cause meanwhile. It returns the process, which has ended, and
// the spans in which the cause was planted.
func (sc scenario) disturb(
	ctx context.Context, env *benchEnv, d time.Duration, loop command, wrap func(command) command,
) (run *process, actions []span, err error) {
	// A shell writes its PID to this file and then execs the loop. If the file is cgroup.procs, the write also moves the shell into the
	// cgroup.
	pidFile := filepath.Join(env.dir, "pid")
	_ = os.Remove(pidFile) // the previous run may have left the file
	if sc.quota {
		cgroup, quotaErr := makeQuota()
		if quotaErr != nil {
			return nil, nil, quotaErr
		}
		defer func() { err = errors.Join(err, os.Remove(cgroup)) }()
		pidFile = filepath.Join(cgroup, "cgroup.procs")
	}
	run, err = wrap(loop.under("sh", "-c", `echo $$ >"$0" && exec "$@"`, pidFile)).start(ctx)
	if err != nil {
		return nil, nil, err
	}
	pid, err := awaitPID(run, pidFile)
	if err == nil {
		time.Sleep(d / 8) // wait until the run is measuring
		actions, err = sc.plant(ctx, env, pid, d*5/8)
	}
	<-run.done
	if err != nil {
		return nil, nil, errors.Join(err, run.err)
	}
	return run, actions, nil
}

// awaitPID waits until file holds a process ID, and returns the ID. It fails if run exits first.
func awaitPID(run *process, file string) (int, error) {
	for {
		text, _ := os.ReadFile(file) // the file does not exist at first
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err == nil {
			return pid, nil
		}
		select {
		case <-run.done:
			return 0, errors.New("the loop did not start")
		case <-time.After(time.Millisecond):
		}
	}
}

// makeQuota creates a cgroup (v1 or v2) that may run for 20 ms in every 100 ms, and returns its directory.
func makeQuota() (string, error) {
	parent, file := "/sys/fs/cgroup", "cpu.max"
	if _, err := os.Stat("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"); err == nil {
		parent, file = "/sys/fs/cgroup/cpu", "cpu.cfs_quota_us"
	}
	cgroup, err := os.MkdirTemp(parent, "takt-bench-")
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(cgroup, file), []byte("20000"), 0); err != nil {
		return "", errors.Join(err, os.Remove(cgroup))
	}
	return cgroup, nil
}

// runPlanters returns a scenario's plant function, which runs the named planters side by side.
func runPlanters(names ...string) func(context.Context, *benchEnv, int, time.Duration) ([]span, error) {
	return func(ctx context.Context, env *benchEnv, _ int, d time.Duration) (all []span, err error) {
		var running []*process
		for _, name := range names {
			p, err := child(env.self, name, d).start(ctx)
			if err != nil {
				return nil, err
			}
			running = append(running, p)
		}
		for _, p := range running {
			var actions []span
			err = errors.Join(err, p.result(&actions))
			all = append(all, actions...)
		}
		return all, err
	}
}

// otherWork is a plant function that runs stress-ng for d, with several busy workers for each CPU. It returns no spans.
func otherWork(ctx context.Context, env *benchEnv, _ int, d time.Duration) ([]span, error) {
	stop, err := startLoad(ctx, env, []string{"--cpu", fmt.Sprint(3 * len(env.cpus)), "--switch", "2", "--fork", "1"})
	if err != nil {
		return nil, err
	}
	time.Sleep(d)
	return nil, stop()
}

// wholeRun is the plant function of a cause that lasts from the start of the run to its end.
func wholeRun(context.Context, *benchEnv, int, time.Duration) ([]span, error) {
	return []span{{0, time.Now().Add(time.Hour).UnixNano()}}, nil
}

// stopAndContinue is a plant function that stops the process pid with SIGSTOP for 30 ms in every 60 ms.
func stopAndContinue(_ context.Context, _ *benchEnv, pid int, d time.Duration) (stops []span, err error) {
	const length = 30 * time.Millisecond
	for begin := time.Now(); time.Since(begin) < d && err == nil; time.Sleep(length) {
		from := time.Now().UnixNano()
		err = syscall.Kill(pid, syscall.SIGSTOP)
		time.Sleep(length)
		stops = append(stops, span{from, time.Now().UnixNano()})
		err = errors.Join(err, syscall.Kill(pid, syscall.SIGCONT))
	}
	return stops, err
}
