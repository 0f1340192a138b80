package compare

import "github.com/takt/takt/jitter"

// workDistributions are compared beside latency, in all figures but missedShare.
var workDistributions = []string{"work", "finish"}

// A namedFigure is a figure with its names.
type namedFigure struct {
	name string // such as "work p99"
	key  string // by which it is chosen, such as work.p99
	figure
}

// workFigures returns the figures of the worst thread. A recorder's tasks do different
// work, so each has its own figures: otherwise the longest would hide the growth of the rest.
func workFigures(r *jitter.Result, latency *runView) (list []namedFigure) {
	perTask := r.Sampling.Named && !r.Sampling.Watched && len(r.Threads) > 1
	places := map[string]int{}
	for _, distribution := range workDistributions {
		for _, t := range r.Threads {
			d := t.Distribution(distribution)
			if d == nil {
				continue
			}
			for kind := range missedShare {
				name := distribution + " " + kindNames[kind]
				if perTask {
					name += " of " + t.Name
				}
				if _, ok := places[name]; !ok {
					places[name] = len(list)
					list = append(list, namedFigure{name, distribution + "." + kindNames[kind], figure{kind: kind}})
				}
				f := &list[places[name]]
				f.raiseBy(&t, d)
				if distribution == "finish" && latency != nil && t.Work != nil {
					f.follow(latency.Figures[kind], t.Work.P50)
				}
			}
		}
	}
	return list
}

// follow gives a figure of finish the parts of latency's, each longer by the usual work.
// A result records finish only for the whole run, and the same stalls delay both.
func (f *figure) follow(latency figure, work jitter.Nanos) {
	f.seconds = latency.seconds
	f.parts = nil
	for _, part := range latency.parts {
		f.parts = append(f.parts, part+float64(work))
	}
}
