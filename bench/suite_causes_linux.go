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

var _ = register(suite{
	name:   "causes",
	about:  "jitter's answers for causes that were planted, beside perf record",
	rounds: 1,
	needs:  []need{realTime, twoCPUs, needPerf, needStress},
	tables: []table{causesTable(), floodTable()},
})

// scenarioPeriod is the period of the loop that a scenario disturbs.
const scenarioPeriod = 100 * time.Microsecond

// A scenario is one way to make a loop late. The loop is jitter's own, or one that jitter watches.
type scenario struct {
	name  string
	flags string // for jitter
	// plant disturbs the process pid for d, and returns the spans in which it did so.
	plant       func(ctx context.Context, l *lab, pid int, d time.Duration) ([]span, error)
	isRight     causeMatcher  // nil if only absent culprits are looked for
	minLatency  time.Duration // a shorter spike is not caused by this scenario, even if it falls within an action
	keepsOffCPU bool          // it keeps the loop off the CPU, whichever task runs meanwhile
	quota       bool          // the loop runs alone in a cgroup with a quota
}

// These scenarios are also run for a program that jitter watches.
var (
	longPollScenario = scenario{
		name: "poll on 19,900 descriptors", plant: runPlanters("poll"), isRight: blames(jitter.CauseKernel, plantedName),
	}
	burstScenario = scenario{
		name: "a FIFO task that exits", plant: runPlanters("burst"), isRight: blames(jitter.CausePreempted, plantedName),
	}
	stopScenario  = scenario{name: "SIGSTOP", keepsOffCPU: true, plant: stopAndContinue, isRight: blames(jitter.CauseStopped, "")}
	quotaScenario = scenario{
		name: "a cgroup's quota", flags: "--policy other --work 60us", quota: true, keepsOffCPU: true,
		plant: wholeRun, minLatency: 20 * time.Millisecond, isRight: blames(jitter.CauseThrottled, "cgroup"),
	}
)

var scenarios = []scenario{
	longPollScenario,
	{name: "FIFO 90 for 200 µs a second, --load all", flags: "--load all", plant: runPlanters("rare")},
	{name: "the same, --trace off", flags: "--load all --trace off", plant: runPlanters("rare")},
	{name: "--load all, beside other work", flags: "--load all", plant: otherWork},
	burstScenario,
	{name: "a FIFO task that exits, --trace off", flags: "--trace off", plant: runPlanters("burst")},
	quotaScenario,
	{
		name: "FIFO 10 and an ordinary task, spinning", keepsOffCPU: true,
		plant: runPlanters("fifo hog", "hog"), minLatency: 20 * time.Millisecond, isRight: blames(jitter.CauseThrottled, "fair server"),
	},
	stopScenario,
	{name: "a storm of mmap", plant: runPlanters("mmap"), isRight: blamesStorm()},
	{name: "a storm of loopback UDP", plant: runPlanters("udp"), isRight: blamesStorm("NET_RX")},
	{name: "a storm of direct writes", plant: runPlanters("disk"), isRight: blamesStorm("BLOCK", "virtio", "nvme", "ahci")},
}

// blamesStorm accepts the planted task, or one of the interrupts that it raises.
func blamesStorm(interrupts ...string) causeMatcher {
	return func(cause jitter.Cause, culprit string) bool {
		raised := func(name string) bool { return blames(jitter.CauseInterrupts, name)(cause, culprit) }
		return blames(jitter.CauseKernel, plantedName)(cause, culprit) || slices.ContainsFunc(interrupts, raised)
	}
}

func causesTable() table {
	return scenariosTable("100µs, FIFO", scenarios, func(sc scenario) contender { return contender{name: sc.name, run: sc.run} })
}

func scenariosTable(title string, list []scenario, row func(scenario) contender) table {
	t := table{
		title: title,
		note: "A kept spike is planted if the planter's own log covers over half of it, and perf shows no bystander doing so. " +
			"Awake counts those in which perf shows the sampler woken, and waiting, for over half. " +
			"An absent culprit is a task that perf did not see on the CPU during the spike.",
		columns: []column{
			{"kept", count}, {"planted", count}, {"named rightly", percent}, {"awake", count}, {"of those, named", percent},
			{"unknown", percent}, {"unknown, ranked", percent}, {"absent culprits", count},
		},
	}
	for _, sc := range list {
		t.contenders = append(t.contenders, row(sc))
		if sc.isRight != nil {
			t.targets = append(t.targets, atLeast("named rightly, "+sc.name, figure(sc.name, "named rightly"), 0.95, percent))
		}
		if sc.flags == "--load all" {
			t.targets = append(t.targets, atMost("unknown, "+sc.name, figure(sc.name, "unknown"), 0.02, percent),
				atMost("unknown in the ranking, "+sc.name, figure(sc.name, "unknown, ranked"), 0.02, percent))
		}
	}
	absent := func(r results) (sum float64) {
		for _, sc := range list {
			sum += figure(sc.name, "absent culprits")(r)
		}
		return sum
	}
	t.targets = append(t.targets, atMost("absent culprits", absent, 0, count))
	return t
}

func (sc scenario) run(ctx context.Context, l *lab, d time.Duration) (figures, error) {
	result, actions, err := sc.measure(ctx, l, d, func(c command) command { return c.underPerf(l.measuredCPU(), perfFile(l)) })
	if err != nil {
		return nil, err
	}
	return sc.scoreResult(ctx, l, result, actions)
}

// scoreResult scores the spikes of the first thread of result, by the planter's actions and by perf's data.
func (sc scenario) scoreResult(ctx context.Context, l *lab, result jitter.Result, actions []span) (figures, error) {
	timeslices, wakeUps, err := readPerfData(ctx, perfFile(l))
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

// unknownShare returns the share of the ranked spikes that have no cause.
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

// measure runs jitter for d, with its command passed through wrap, and plants the cause meanwhile.
func (sc scenario) measure(
	ctx context.Context, l *lab, d time.Duration, wrap func(command) command,
) (r jitter.Result, actions []span, err error) {
	c := jitterCommand(l, []int{l.measuredCPU()}, scenarioPeriod, d, strings.Fields(sc.flags)...)
	if sc.quota { // which binds only the ordinary policy, and that takes no priority
		i := slices.Index(c.args, "--priority")
		c.args = slices.Delete(c.args, i, i+2)
	}
	run, actions, err := sc.disturb(ctx, l, d, c, wrap)
	if err != nil {
		return r, nil, err
	}
	// A broken limit is an exit code too, but comes with a result.
	if err := json.Unmarshal(run.stdout.Bytes(), &r); err != nil {
		return r, nil, errors.Join(run.err, err)
	}
	if r.Verdict == jitter.Incomplete {
		return r, nil, fmt.Errorf("the run is incomplete: %q", r.Notes)
	}
	return r, actions, nil
}

// disturb runs loop, which lasts for d, passed through wrap, and plants the cause meanwhile. The process that it returns has ended.
func (sc scenario) disturb(
	ctx context.Context, l *lab, d time.Duration, loop command, wrap func(command) command,
) (run *process, actions []span, err error) {
	// A shell writes its ID to this file and then becomes the loop. In a cgroup's list, that also joins the cgroup.
	pidFile := filepath.Join(l.dir, "pid")
	_ = os.Remove(pidFile) // that of the previous run, if any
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
		time.Sleep(d / 8) // for the run's window to open
		actions, err = sc.plant(ctx, l, pid, d*5/8)
	}
	<-run.done
	if err != nil {
		return nil, nil, errors.Join(err, run.err)
	}
	return run, actions, nil
}

func awaitPID(run *process, file string) (int, error) {
	for {
		text, _ := os.ReadFile(file) // absent at first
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

// makeQuota makes a cgroup, of either version, that may run for 20 ms in each 100.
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
func runPlanters(names ...string) func(context.Context, *lab, int, time.Duration) ([]span, error) {
	return func(ctx context.Context, l *lab, _ int, d time.Duration) (all []span, err error) {
		var running []*process
		for _, name := range names {
			p, err := child(l.self, name, d).start(ctx)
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

// otherWork keeps every CPU busy several times over. It plants no cause of its own.
func otherWork(ctx context.Context, l *lab, _ int, d time.Duration) ([]span, error) {
	stop, err := startLoad(ctx, l, []string{"--cpu", fmt.Sprint(3 * len(l.cpus)), "--switch", "2", "--fork", "1"})
	if err != nil {
		return nil, err
	}
	time.Sleep(d)
	return nil, stop()
}

// wholeRun is the plant function of a cause that holds from the start of the run to its end.
func wholeRun(context.Context, *lab, int, time.Duration) ([]span, error) {
	return []span{{0, time.Now().Add(time.Hour).UnixNano()}}, nil
}

func stopAndContinue(_ context.Context, _ *lab, pid int, d time.Duration) (stops []span, err error) {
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

// floodLimit is above an undisturbed wake-up, and below most of those that the flood delays.
const floodLimit = 15 * time.Microsecond

func floodTable() table {
	const name = "FIFO 90 for 65 µs, as often as it can"
	return table{
		title:      "a flood of spikes: 50µs, FIFO",
		note:       "Due counts the acts that held the CPU from a deadline until past the limit, by the planter's own log.",
		columns:    []column{{"due a second", count}, {"due", count}, {"ranked", count}, {"dropped", count}},
		contenders: []contender{{name: name, run: flood}},
		targets: []target{
			atLeast("spikes planted a second", figure(name, "due a second"), 10_000, count),
			atMost("samples dropped", figure(name, "dropped"), 0, count),
			atLeast("ranked under the planter's name, of those due", figure(name, "share"), 0.95, percent),
		},
	}
}

func flood(ctx context.Context, l *lab, d time.Duration) (figures, error) {
	sc := scenario{flags: fmt.Sprintf("--period %v --limit max=%v", fastPeriod, floodLimit), plant: runPlanters("flood")}
	result, actions, err := sc.measure(ctx, l, d, func(c command) command { return c })
	if err != nil {
		return nil, err
	}
	thread := result.Threads[0]
	if result.Ranking == nil || len(thread.Spikes) == 0 {
		return nil, errors.New("jitter's result has no ranking, or no spikes")
	}
	f := figures{"dropped": float64(thread.Dropped)}
	deadline := thread.Spikes[0].Time.UnixNano() // any one gives the phase of them all
	period := fastPeriod.Nanoseconds()
	for _, action := range actions {
		next := action.From + ((deadline-action.From)%period+period)%period
		if action.To-next > floodLimit.Nanoseconds() {
			f["due"]++
		}
	}
	for _, culprit := range result.Ranking.Culprits {
		if culprit.Name == plantedName {
			f["ranked"] += float64(culprit.Spikes)
		}
	}
	f["due a second"] = float64(int64(f["due"]) * int64(time.Second) / (actions[len(actions)-1].To - actions[0].From))
	f["share"] = f["ranked"] / f["due"]
	return f, nil
}
