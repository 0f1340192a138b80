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

// plotPeriod is that of a loop that a plot disturbs.
const plotPeriod = 100 * time.Microsecond

// A plot is one way to make a loop late: jitter's own, or one that it watches.
type plot struct {
	name  string
	flags string // for jitter
	// plant disturbs the run of a process, within d, and returns when it did so.
	plant    func(ctx context.Context, l *lab, pid int, d time.Duration) ([]span, error)
	right    answer        // nil if only absent culprits are looked for
	atLeast  time.Duration // a shorter spike is not of this plot's making, though it falls within an act
	holdsOff bool          // it keeps the loop off the CPU, whichever task runs meanwhile
	quota    bool          // the loop runs alone in a cgroup with a quota
}

// These plots are also laid for a program that jitter watches.
var (
	pollPlot  = plot{name: "poll on 19,900 descriptors", plant: planted("poll"), right: blames(jitter.CauseKernel, plantedName)}
	burstPlot = plot{name: "a FIFO task that exits", plant: planted("burst"), right: blames(jitter.CausePreempted, plantedName)}
	stopPlot  = plot{name: "SIGSTOP", holdsOff: true, plant: stopAndContinue, right: blames(jitter.CauseStopped, "")}
	quotaPlot = plot{
		name: "a cgroup's quota", flags: "--policy other --work 60us", quota: true, holdsOff: true,
		plant: throughout, atLeast: 20 * time.Millisecond, right: blames(jitter.CauseThrottled, "cgroup"),
	}
)

var plots = []plot{
	pollPlot,
	{name: "FIFO 90 for 200 µs a second, --load all", flags: "--load all", plant: planted("rare")},
	{name: "the same, --trace off", flags: "--load all --trace off", plant: planted("rare")},
	{name: "--load all, beside other work", flags: "--load all", plant: otherWork},
	burstPlot,
	{name: "a FIFO task that exits, --trace off", flags: "--trace off", plant: planted("burst")},
	quotaPlot,
	{
		name: "FIFO 10 and an ordinary task, spinning", holdsOff: true,
		plant: planted("fifo hog", "hog"), atLeast: 20 * time.Millisecond, right: blames(jitter.CauseThrottled, "fair server"),
	},
	stopPlot,
	{name: "a storm of mmap", plant: planted("mmap"), right: blamesStorm()},
	{name: "a storm of loopback UDP", plant: planted("udp"), right: blamesStorm("NET_RX")},
	{name: "a storm of direct writes", plant: planted("disk"), right: blamesStorm("BLOCK", "virtio", "nvme", "ahci")},
}

// blamesStorm accepts the planted task, or one of the interrupts that it raises.
func blamesStorm(interrupts ...string) answer {
	return func(cause jitter.Cause, culprit string) bool {
		raised := func(name string) bool { return blames(jitter.CauseInterrupts, name)(cause, culprit) }
		return blames(jitter.CauseKernel, plantedName)(cause, culprit) || slices.ContainsFunc(interrupts, raised)
	}
}

func causesTable() table {
	return plotsTable("100µs, FIFO", plots, func(p plot) contender { return contender{name: p.name, run: p.run} })
}

func plotsTable(title string, laid []plot, row func(plot) contender) table {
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
	for _, p := range laid {
		t.contenders = append(t.contenders, row(p))
		if p.right != nil {
			t.targets = append(t.targets, atLeast("named rightly, "+p.name, figure(p.name, "named rightly"), 0.95, percent))
		}
		if p.flags == "--load all" {
			t.targets = append(t.targets, atMost("unknown, "+p.name, figure(p.name, "unknown"), 0.02, percent),
				atMost("unknown in the ranking, "+p.name, figure(p.name, "unknown, ranked"), 0.02, percent))
		}
	}
	absent := func(r results) (sum float64) {
		for _, p := range laid {
			sum += figure(p.name, "absent culprits")(r)
		}
		return sum
	}
	t.targets = append(t.targets, atMost("absent culprits", absent, 0, count))
	return t
}

func (p plot) run(ctx context.Context, l *lab, d time.Duration) (figures, error) {
	result, acts, err := p.measure(ctx, l, d, func(c command) command { return c.underPerf(l.measuredCPU(), perfFile(l)) })
	if err != nil {
		return nil, err
	}
	return p.judge(ctx, l, result, acts)
}

// judge scores the spikes of a result's first thread, by the acts and by perf's record.
func (p plot) judge(ctx context.Context, l *lab, result jitter.Result, acts []span) (figures, error) {
	turns, wakeUps, err := readRecord(ctx, perfFile(l))
	if err != nil {
		return nil, err
	}
	isOurs := func(s jitter.Spike) bool {
		return s.Latency.Duration() >= p.atLeast && isPlanted(s, acts) && (p.holdsOff || !isBystanders(s, turns))
	}
	spikes := result.Threads[0].Spikes
	thread := "jitter"
	if result.Threads[0].Watched != nil {
		thread = result.Threads[0].Name
	}
	f := score(spikes, isOurs, turns, p.right)
	awake := score(spikes, func(s jitter.Spike) bool { return isOurs(s) && waitedAwake(s, thread, wakeUps, turns) }, turns, p.right)
	if awake["planted"] > 0 {
		f["awake"] = awake["planted"]
		f["of those, named"] = awake["named rightly"]
	}
	f["unknown, ranked"] = unknownShare(result.Ranking)
	return f, nil
}

// unknownShare returns how many of the ranked spikes have no cause.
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

// measure runs jitter for d, as wrap has it, and plants meanwhile.
func (p plot) measure(ctx context.Context, l *lab, d time.Duration, wrap func(command) command) (r jitter.Result, acts []span, err error) {
	c := jitterCommand(l, []int{l.measuredCPU()}, plotPeriod, d, strings.Fields(p.flags)...)
	if p.quota { // which binds only the ordinary policy, and that takes no priority
		i := slices.Index(c.args, "--priority")
		c.args = slices.Delete(c.args, i, i+2)
	}
	run, acts, err := p.disturb(ctx, l, d, c, wrap)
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
	return r, acts, nil
}

// disturb runs a loop that lasts for d, as wrap has it, and plants meanwhile. The process that it returns has ended.
func (p plot) disturb(
	ctx context.Context, l *lab, d time.Duration, loop command, wrap func(command) command,
) (run *process, acts []span, err error) {
	// A shell writes its ID to this file and then becomes the loop. In a cgroup's list, that also joins the cgroup.
	pidFile := filepath.Join(l.dir, "pid")
	_ = os.Remove(pidFile) // that of the previous run, if any
	if p.quota {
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
		acts, err = p.plant(ctx, l, pid, d*5/8)
	}
	<-run.done
	if err != nil {
		return nil, nil, errors.Join(err, run.err)
	}
	return run, acts, nil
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

// planted runs planters side by side.
func planted(names ...string) func(context.Context, *lab, int, time.Duration) ([]span, error) {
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
			var acts []span
			err = errors.Join(err, p.answer(&acts))
			all = append(all, acts...)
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

// throughout is for a cause that holds from the start of the run to its end.
func throughout(context.Context, *lab, int, time.Duration) ([]span, error) {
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
	p := plot{flags: fmt.Sprintf("--period %v --limit max=%v", fastPeriod, floodLimit), plant: planted("flood")}
	result, acts, err := p.measure(ctx, l, d, func(c command) command { return c })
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
	for _, act := range acts {
		next := act.From + ((deadline-act.From)%period+period)%period
		if act.To-next > floodLimit.Nanoseconds() {
			f["due"]++
		}
	}
	for _, culprit := range result.Ranking.Culprits {
		if culprit.Name == plantedName {
			f["ranked"] += float64(culprit.Spikes)
		}
	}
	f["due a second"] = float64(int64(f["due"]) * int64(time.Second) / (acts[len(acts)-1].To - acts[0].From))
	f["share"] = f["ranked"] / f["due"]
	return f, nil
}
