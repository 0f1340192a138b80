package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/takt/takt/jitter"
)

// This suite injects ("plants") known causes of latency, and checks the causes and culprits that jitter reports. See [scenario].
var _ = register(suite{
	name:   "causes",
	about:  "jitter's answers for causes that were planted, beside perf record",
	rounds: 1,
	needs:  []need{realTime, twoCPUs, needPerf, needStress},
	tables: []table{causesTable(), floodTable()},
})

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

// blamesStorm returns a matcher for a [planter] that makes system calls nonstop. It accepts kernel time in the planter's task, or any
// of the named interrupts, which those calls raise.
func blamesStorm(interrupts ...string) causeMatcher {
	return func(cause jitter.Cause, culprit string) bool {
		raised := func(name string) bool { return blames(jitter.CauseInterrupts, name)(cause, culprit) }
		return blames(jitter.CauseKernel, plantedName)(cause, culprit) || slices.ContainsFunc(interrupts, raised)
	}
}

func causesTable() table {
	return scenariosTable("100µs, FIFO", scenarios, func(sc scenario) contender { return contender{name: sc.name, run: sc.run} })
}

// scenariosTable returns a table with a row for each scenario in list. row makes the contender that runs a scenario. [score] and
// [scenario.scoreResult] define the columns.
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

// floodLimit is above the latency of an undisturbed wake-up, and below that of most wake-ups which the "flood" planter delays.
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

// flood runs jitter for d beside a planter that causes thousands of spikes a second. The figure "due" counts the actions that must
// have caused a spike, "ranked" counts the spikes that jitter blamed on the planter, and "share" is ranked / due.
func flood(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
	sc := scenario{flags: fmt.Sprintf("--period %v --limit max=%v", fastPeriod, floodLimit), plant: runPlanters("flood")}
	result, actions, err := sc.measure(ctx, env, d, func(c command) command { return c })
	if err != nil {
		return nil, err
	}
	thread := result.Threads[0]
	if result.Ranking == nil || len(thread.Spikes) == 0 {
		return nil, errors.New("jitter's result has no ranking, or no spikes")
	}
	f := figures{"dropped": float64(thread.Dropped)}
	deadline := thread.Spikes[0].Time.UnixNano() // a spike starts at a deadline, which gives the phase of all deadlines
	period := fastPeriod.Nanoseconds()
	for _, action := range actions {
		next := action.From + ((deadline-action.From)%period+period)%period // the first deadline from the action's start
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
