package main

import (
	"context"
	"encoding/json"
	"time"

	"github.com/takt/takt/jitter"
)

var _ = register(suite{
	name:   "start",
	about:  "the time from the command's start to its first deadline",
	needs:  []need{realTime, twoCPUs, needStress},
	tables: []table{startTable("idle", nil), startTable(stressTitle, stress)},
})

func startTable(conditions string, load []string) table {
	return table{
		title:      "every CPU, " + conditions,
		note:       "Five runs follow each other at once, so the kernel is still retiring the tracepoints of the one before.",
		load:       load,
		columns:    []column{{"mean", nanoseconds}, {"longest", nanoseconds}},
		contenders: []contender{startContender("traced", "on"), startContender("untraced", "off")},
		targets:    []target{atMost("longest, traced", figure("traced", "longest"), float64(300*time.Millisecond), nanoseconds)},
	}
}

// startContender returns a contender that starts jitter several times in a row, with trace as the value of --trace. Its figures are
// the mean and the longest time from launching the command to the start of the measurement.
func startContender(name, trace string) contender {
	const runs = 5
	return contender{name: name, run: func(ctx context.Context, env *benchEnv, _ time.Duration) (figures, error) {
		f := figures{}
		for range runs {
			began := time.Now()
			p, err := jitterCommand(env, env.cpus, time.Millisecond, 10*time.Millisecond, "--trace", trace).run(ctx)
			if err != nil {
				return nil, err
			}
			var result jitter.Result
			if err := json.Unmarshal(p.stdout.Bytes(), &result); err != nil {
				return nil, err
			}
			took := float64(result.Start.Sub(began))
			f["mean"] += took / runs
			f["longest"] = max(f["longest"], took)
		}
		return f, nil
	}}
}
