package compare

import "github.com/takt/takt/jitter"

// workDistributions are compared beside latency, in all figures but missedShare.
var workDistributions = []string{"work", "finish", "interval"}

// A namedFigure is a figure with its names.
type namedFigure struct {
	name string // such as "work p99", or "work p99 of servo"
	key  string // by which it is chosen, such as work.p99
	figure
}

// workFigures returns the worst thread's figures of work and finish. latency, which may be nil, has the figures of the same threads.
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

// setPartsFromLatency sets the parts of f, a figure of finish, to the parts of latency plus work, the usual work time.
// A result records finish only for the whole run, and the same stalls delay both.
func (f *figure) setPartsFromLatency(latency figure, work jitter.Nanos) {
	for _, part := range latency.parts {
		f.parts = append(f.parts, part+float64(work))
	}
}
