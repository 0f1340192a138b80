package compare

import "github.com/takt/takt/jitter"

// workDistributions names the distributions that are compared in addition to latency. They have every kind of figure except
// missedShare.
var workDistributions = []string{"work", "finish", "interval"}

// A namedFigure is a [figure] with a name for display, and a key for --max-regression.
type namedFigure struct {
	name string // such as "work p99", or "work p99 of servo"
	key  string // such as "work.p99"
	figure
}

// workFigures returns the worst thread's figures for each of workDistributions that r has. latency holds the latency figures of the
// same threads, and may be nil.
func workFigures(r *jitter.Result, latency *runView) (list []namedFigure) {
	for _, distribution := range workDistributions {
		for kind := range missedShare {
			f := namedFigure{distribution + " " + kindNames[kind], distribution + "." + kindNames[kind], figure{kind: kind}}
			found := false
			var usualWork jitter.Nanos
			for i := range r.Threads {
				t := &r.Threads[i]
				d := t.Distribution(distribution)
				if d == nil {
					continue
				}
				found = true
				f.mergeDistribution(t, d)
				if t.Work != nil {
					usualWork = max(usualWork, t.Work.P50.OrZero())
				}
			}
			if distribution == "finish" && latency != nil {
				f.setPartsFromLatency(latency.Figures[kind], usualWork)
			}
			if found {
				list = append(list, f)
			}
		}
	}
	return list
}

// setPartsFromLatency estimates f, a figure of finish, in each part of the run (see maxParts). The estimate is the part's latency
// plus work, the median work time. A result records finish only for the whole run, but the same stalls delay finish and latency.
func (f *figure) setPartsFromLatency(latency figure, work jitter.Nanos) {
	for _, part := range latency.parts {
		f.parts = append(f.parts, part+float64(work))
	}
}
