package record

import (
	"cmp"
	"math"
	"slices"

	"github.com/takt/takt/internal/result"
)

// mergeEvery is how many tasks of one name may retire between two calls of mergeOthers.
const mergeEvery = 16

// sameNameTasks holds the figures of any number of ended tasks that share a name, in bounded memory.
//
// Merging tasks lets good tasks hide a bad task's percentiles, mean, and shares of missed deadlines and of overruns. So a task is merged
// only if every limit that it could break is also broken by a task that stays separate.
type sameNameTasks struct {
	separate []result.Thread
	rest     *result.Thread // the merged tasks; nil until a task has been merged
	added    int
}

func (n *sameNameTasks) add(t result.Thread) {
	n.separate = append(n.separate, t)
	n.added++
	if n.added%mergeEvery == 0 {
		n.mergeOthers()
	}
}

// threads returns the figures of all the tasks. They share memory with n.
func (n *sameNameTasks) threads() []result.Thread {
	if n.rest == nil {
		return n.separate
	}
	return append(slices.Clip(n.separate), *n.rest)
}

// mergeOthers merges the tasks that are not the worst in any figure.
func (n *sameNameTasks) mergeOthers() {
	worst := worstInSomeFigure(n.separate)
	var separate []result.Thread
	for i, t := range n.separate {
		switch {
		case worst[i]:
			separate = append(separate, t)
		case n.rest == nil:
			n.rest = &t
		default:
			mergeThread(n.rest, &t)
		}
	}
	n.separate = separate
}

// A tailPoint is a point on the upper tail of one thread's distribution: the fraction share of its samples reached value.
type tailPoint struct {
	value  result.Nanos
	share  float64
	thread int
}

// worstInSomeFigure reports, for each of threads, whether it is the worst in some percentile, mean, or share of missed deadlines or of
// overruns. Maxima and counts are ignored, as merging cannot lower them. Merging could hide that a task has no cycle, so having no cycle
// counts as a figure too.
func worstInSomeFigure(threads []result.Thread) []bool {
	type figure struct {
		name         string
		distribution int
	}
	points := map[figure][]tailPoint{}
	addPoint := func(f figure, m tailPoint) { points[f] = append(points[f], m) }
	for i := range threads {
		t := &threads[i]
		if t.Cycles == 0 {
			addPoint(figure{name: "no cycle"}, tailPoint{share: 1, thread: i})
		}
		if t.Missed > 0 {
			addPoint(figure{name: "missed"}, tailPoint{share: float64(t.Missed) / float64(t.Deadlines()), thread: i})
		}
		if t.Overruns > 0 {
			addPoint(figure{name: "overruns"}, tailPoint{share: float64(t.Overruns) / float64(t.Cycles), thread: i})
		}
		for which, d := range []*result.Distribution{&t.Latency, t.Work, t.Finish} {
			total := d.Histogram.Total()
			if total > 0 {
				addPoint(figure{"mean", which}, tailPoint{value: d.Mean, share: 1, thread: i})
			}
			left := total
			for _, b := range d.Histogram {
				share := float64(left) / float64(total)
				addPoint(figure{"percentiles", which}, tailPoint{value: result.UpperEdge(d, b), share: share, thread: i})
				left -= b.Count
			}
		}
	}
	worst := make([]bool, len(threads))
	for _, ofFigure := range points {
		markUndominated(worst, ofFigure)
	}
	return worst
}

// markUndominated sets worst[p.thread] for each point p on the Pareto front: no other point is at least as high in both value and share.
// Among equal points, only the lowest thread index is marked.
func markUndominated(worst []bool, points []tailPoint) {
	slices.SortFunc(points, func(a, b tailPoint) int {
		return cmp.Or(cmp.Compare(b.value, a.value), cmp.Compare(b.share, a.share), cmp.Compare(a.thread, b.thread))
	})
	highest := 0.0
	for _, m := range points {
		if m.share > highest {
			highest = m.share
			worst[m.thread] = true
		}
	}
}

// mergeThread adds the figures of other to t.
func mergeThread(t, other *result.Thread) {
	if t.Rate != other.Rate {
		t.Rate.N, t.Rate.Per = 0, 0
	}
	if t.CPU != other.CPU || t.Policy != other.Policy || t.Priority != other.Priority {
		t.CPU, t.Policy, t.Priority = result.Unknown, "unknown", result.Unknown
	}
	t.Cycles += other.Cycles
	t.Missed += other.Missed
	t.Overruns += other.Overruns
	t.Dropped += other.Dropped
	t.Unfinished += other.Unfinished
	mergeDistribution(&t.Latency, &other.Latency)
	mergeDistribution(t.Work, other.Work)
	mergeDistribution(t.Finish, other.Finish)

	keep := max(len(t.Spikes), len(other.Spikes))
	t.Spikes = append(t.Spikes, other.Spikes...)
	slices.SortFunc(t.Spikes, func(a, b result.Spike) int { return cmp.Compare(b.Latency, a.Latency) })
	t.Spikes = t.Spikes[:keep]
	slices.SortFunc(t.Spikes, func(a, b result.Spike) int { return cmp.Compare(a.At, b.At) })
}

func mergeDistribution(d, other *result.Distribution) {
	if other.Count == 0 {
		return
	}
	if d.Count == 0 {
		*d = *other
		return
	}
	own, added := float64(d.Histogram.Total()), float64(other.Histogram.Total())
	d.Count += other.Count
	d.Min = min(d.Min, other.Min)
	d.Max = max(d.Max, other.Max)
	if added > 0 {
		d.Mean = result.Nanos(math.Round((float64(d.Mean)*own + float64(other.Mean)*added) / (own + added)))
		d.Histogram = d.Histogram.Plus(other.Histogram)
		result.SetPercentiles(d)
	}
}
