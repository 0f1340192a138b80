package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/takt/takt/jitter"
)

var pollNeeds = []need{realTime, twoCPUs, needProgram("oslat", "rt-tests")}

var _ = register(suite{
	name:   "poll",
	about:  "`--method poll` beside oslat: readings a second, and planted gaps",
	rounds: 3,
	needs:  pollNeeds,
	tables: []table{readingsTable(), gapTable(20 * time.Microsecond), gapTable(100 * time.Microsecond), gapTable(time.Millisecond)},
})

var _ = register(suite{
	name:     "poll-own",
	about:    "the gaps that a poll makes itself, beside oslat",
	rounds:   1,
	duration: time.Minute, // jitter saves a checkpoint every 10 s
	needs:    pollNeeds,
	tables:   []table{ownGapsTable()},
})

// oslatBuckets is the largest number of buckets that oslat accepts. Each bucket is 1 µs wide, and the last also counts all longer
// gaps.
const oslatBuckets = 1024

// A pollResult holds the gaps that a poller saw. A gap is the time between two successive readings of the clock.
type pollResult struct {
	gaps       [oslatBuckets]float64 // the number of gaps of each length in whole µs, rounded down
	seconds    float64               // how long the poller measured
	start      time.Time             // when the measurement began; zero if the poller does not report that
	attributed float64               // how many gaps the poller blamed on the [planter]; NaN if it names no culprits
}

// countAtLeast counts the gaps of at least length.
func (p *pollResult) countAtLeast(length time.Duration) (n float64) {
	for _, count := range p.gaps[length.Microseconds():] {
		n += count
	}
	return n
}

// medianAtLeast returns the median of the gaps of at least length.
func (p *pollResult) medianAtLeast(length time.Duration) time.Duration {
	half := p.countAtLeast(length) / 2
	for length < (oslatBuckets-1)*time.Microsecond && p.countAtLeast(length+time.Microsecond) > half {
		length += time.Microsecond
	}
	return length
}

// A poller is a tool that reads the clock in a tight loop on the measured CPU, under SCHED_OTHER, and writes its result as JSON.
type poller struct {
	name    string
	preheat time.Duration // how long the tool runs before it starts to measure
	// command returns the command that polls for d and writes to file. gap is the length of the planted gaps, or 0 for none.
	command func(env *benchEnv, d, gap time.Duration, file string) command
	read    func(text []byte) (*pollResult, error)
}

var pollers = []poller{
	{name: "jitter", command: jitterPollCommand("on"), read: readJitterPoll},
	{name: "jitter --trace off", command: jitterPollCommand("off"), read: readJitterPoll},
	{name: "oslat", preheat: time.Second, command: oslatCommand, read: readOslat},
}

func jitterPollCommand(trace string) func(*benchEnv, time.Duration, time.Duration, string) command {
	return func(env *benchEnv, d, gap time.Duration, file string) command {
		args := []string{
			"--method", "poll", "--trace", trace, "--cpus", fmt.Sprint(env.measuredCPU()), "--duration", d.String(), "--json", file,
		}
		if gap > 0 {
			args = append(args, "--limit", fmt.Sprint("max=", gap)) // every gap above a limit is ranked
		}
		return command{path: env.jitter, args: args, timeout: d + grace}
	}
}

func oslatCommand(env *benchEnv, d, _ time.Duration, file string) command {
	return command{path: "oslat", timeout: d + grace, args: []string{
		"--cpu-list", fmt.Sprint(env.measuredCPU()),
		"--cpu-main-thread", fmt.Sprint(env.cpus[0]),
		"--duration", fmt.Sprint(int(d.Seconds())),
		"--bucket-size", fmt.Sprint(oslatBuckets),
		"--json", file,
	}}
}

func readJitterPoll(text []byte) (*pollResult, error) {
	var r jitter.Result
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, err
	}
	if r.Ending != jitter.Complete || r.Verdict == jitter.Incomplete || r.Ranking == nil {
		return nil, fmt.Errorf("the run is incomplete, or has no ranking: %q", r.Notes)
	}
	p := &pollResult{seconds: r.Duration.Duration().Seconds(), start: r.Start}
	for _, b := range r.Threads[0].Latency.Histogram {
		p.gaps[min(b.High().Duration().Microseconds(), oslatBuckets-1)] += float64(b.Count)
	}
	for _, culprit := range r.Ranking.Culprits {
		if culprit.Name == plantedName {
			p.attributed += float64(culprit.Spikes)
		}
	}
	return p, nil
}

func readOslat(text []byte) (*pollResult, error) {
	var r struct {
		Threads map[int]struct {
			Seconds   float64         `json:"duration"`
			Histogram map[int]float64 `json:"histogram"`
		} `json:"thread"`
	}
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, err
	}
	p := &pollResult{seconds: r.Threads[0].Seconds, attributed: math.NaN()}
	for upperEdge, count := range r.Threads[0].Histogram {
		p.gaps[min(max(upperEdge-1, 0), oslatBuckets-1)] += count
	}
	return p, nil
}

// run polls for d. Unless gap is 0, a [planter] injects gaps of that length meanwhile. run returns the poller's result and the spans
// of the planted gaps. If the poller reports its start, spans outside the measurement are left out.
func (c poller) run(ctx context.Context, env *benchEnv, d, gap time.Duration) (p *pollResult, actions []span, err error) {
	file := filepath.Join(env.dir, "poll.json")
	_ = os.Remove(file) // the previous run may have left the file
	// While another program has the CPU, planted gaps merge into one. The lowest nice value makes that rare.
	running, err := c.command(env, d, gap, file).under("nice", "-n", "-20").start(ctx)
	if err != nil {
		return nil, nil, err
	}
	if gap > 0 {
		time.Sleep(c.preheat + d/2) // wait until the poller is measuring
		actions, err = runPlanters(fmt.Sprint("gaps of ", gap))(ctx, env, running.pid, d/4)
	}
	<-running.done
	// jitter also exits with an error if a limit is exceeded, but it then writes a result. So running.err alone is no failure.
	text, errRead := os.ReadFile(file)
	if err != nil || errRead != nil {
		return nil, nil, errors.Join(err, errRead, running.err)
	}
	p, err = c.read(text)
	if err != nil || p.start.IsZero() {
		return p, actions, err
	}
	window := span{p.start.UnixNano(), p.start.Add(d).UnixNano()}
	outside := func(action span) bool { return action.From < window.From || action.To > window.To }
	return p, slices.DeleteFunc(actions, outside), nil
}

// pollContenders returns a contender for each poller. gap is the length of the gaps to plant, or 0 for none. describe turns the result of
// a run into figures.
func pollContenders(gap time.Duration, describe func(p *pollResult, actions []span) figures) (all []contender) {
	for _, c := range pollers {
		run := func(ctx context.Context, env *benchEnv, d time.Duration) (figures, error) {
			p, actions, err := c.run(ctx, env, d, gap)
			if err != nil {
				return nil, err
			}
			return describe(p, actions), nil
		}
		all = append(all, contender{name: c.name, run: run})
	}
	return all
}

func readingsTable() table {
	const readings = "million readings a second"
	describe := func(p *pollResult, _ []span) figures { return figures{readings: p.countAtLeast(0) / p.seconds / 1e6} }
	return table{
		title:      "an idle CPU",
		columns:    []column{{readings, hundredths}},
		contenders: pollContenders(0, describe),
		targets:    []target{atLeast("readings, jitter / oslat", ratio(readings, "jitter", "oslat"), 2, times)},
	}
}

func gapTable(gap time.Duration) table {
	describe := func(p *pollResult, actions []span) figures {
		planted := float64(len(actions))
		return figures{
			"planted":   planted,
			"found":     p.countAtLeast(gap) / planted,
			"longer by": float64(p.medianAtLeast(gap) - gap),
			"named":     p.attributed / planted,
		}
	}
	return table{
		title: fmt.Sprintf("planted gaps of %v", gap),
		note: "Found counts the gaps at least that long, and so the machine's own too. " +
			"Their median is longer than what was planted by two switches of task, rounded down to oslat's 1 µs.",
		columns:    []column{{"planted", count}, {"found", percent}, {"longer by", nanoseconds}, {"named", percent}},
		contenders: pollContenders(gap, describe),
		targets: []target{
			atLeast("found by jitter", figure("jitter", "found"), 1, percent),
			atMost("size, jitter - oslat", excess("longer by", "jitter", "oslat"), float64(time.Microsecond), nanoseconds),
			atLeast("named by jitter", figure("jitter", "named"), 0.95, percent),
		},
	}
}

func ownGapsTable() table {
	describe := func(p *pollResult, _ []span) figures {
		return figures{
			"from 1 µs":   p.countAtLeast(time.Microsecond) / p.seconds,
			"from 10 µs":  p.countAtLeast(10*time.Microsecond) / p.seconds,
			"from 100 µs": p.countAtLeast(100*time.Microsecond) / p.seconds,
		}
	}
	return table{
		title:      "gaps a second on an idle CPU, with checkpoints",
		columns:    []column{{"from 1 µs", hundredths}, {"from 10 µs", hundredths}, {"from 100 µs", hundredths}},
		contenders: pollContenders(0, describe),
		targets:    []target{atMost("gaps from 1 µs, jitter / oslat", ratio("from 1 µs", "jitter", "oslat"), 1, times)},
	}
}
