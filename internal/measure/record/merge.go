package record

import (
	"cmp"
	"math"
	"slices"

	"github.com/takt/takt/internal/result"
)

// mergeEvery is how many tasks a sameNameTasks adds between two calls of mergeOthers.
const mergeEvery = 16

// sameNameTasks holds the figures of any number of ended tasks that have the same name. To bound its memory, it merges most of the
// tasks into one [result.Thread].
//
// A merge averages a bad task with good tasks. That could hide the bad task's percentiles, its mean, and its fractions of missed
// deadlines and of overruns, and so make a limit pass. The tasks that are the worst in any of these figures therefore stay
// separate: if a merged task breaks a limit, a separate task breaks that limit too.
type sameNameTasks struct {
	separate []result.Thread // the tasks that have not been merged
	merged   *result.Thread  // the sum of the merged tasks; nil until a task has been merged
	added    int             // how many tasks have been added in all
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
	if n.merged == nil {
		return n.separate
	}
	return append(slices.Clip(n.separate), *n.merged)
}

// mergeOthers merges the tasks that are not the worst in any figure.
func (n *sameNameTasks) mergeOthers() {
	worst := worstInSomeFigure(n.separate)
	var separate []result.Thread
	for i, t := range n.separate {
		switch {
		case worst[i]:
			separate = append(separate, t)
		case n.merged == nil:
			n.merged = &t
		default:
			mergeThread(n.merged, &t)
		}
	}
	n.separate = separate
}

// A tailPoint is a point on the upper tail of one thread's distribution: fraction of the thread's samples were value or higher. A
// figure that is a single number, such as the mean, uses one of the two fields and keeps the other constant.
type tailPoint struct {
	value    result.Nanos
	fraction float64
	thread   int // the thread's index
}

// worstInSomeFigure reports, for each of threads, whether it is the worst in some percentile, mean, or fraction of missed deadlines
// or of overruns. Maxima and counts are ignored, as merging cannot lower them. Merging could hide that a task has no cycle, so
// having no cycle counts as a figure too.
func worstInSomeFigure(threads []result.Thread) []bool {
	type figure struct {
		name         string
		distribution int // 0 for latency, 1 for work, 2 for finish
	}
	points := map[figure][]tailPoint{}
	addPoint := func(f figure, p tailPoint) { points[f] = append(points[f], p) }
	for i := range threads {
		t := &threads[i]
		if t.Cycles == 0 {
			addPoint(figure{name: "no cycle"}, tailPoint{fraction: 1, thread: i})
		}
		if t.Missed > 0 {
			addPoint(figure{name: "missed"}, tailPoint{fraction: float64(t.Missed) / float64(t.Deadlines()), thread: i})
		}
		if t.Overruns > 0 {
			addPoint(figure{name: "overruns"}, tailPoint{fraction: float64(t.Overruns) / float64(t.Cycles), thread: i})
		}
		for which, d := range []*result.Distribution{&t.Latency, t.Work, t.Finish} {
			total := d.Histogram.Total()
			if total > 0 {
				addPoint(figure{"mean", which}, tailPoint{value: d.Mean, fraction: 1, thread: i})
			}
			left := total
			for _, b := range d.Histogram {
				fraction := float64(left) / float64(total)
				addPoint(figure{"percentiles", which}, tailPoint{value: result.UpperEdge(d, b), fraction: fraction, thread: i})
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

// markUndominated sets worst[p.thread] for each point p on the Pareto front: no other point is at least as high in both value and
// fraction. Among equal points, only the lowest thread index is marked.
func markUndominated(worst []bool, points []tailPoint) {
	slices.SortFunc(points, func(a, b tailPoint) int {
		return cmp.Or(cmp.Compare(b.value, a.value), cmp.Compare(b.fraction, a.fraction), cmp.Compare(a.thread, b.thread))
	})
	highest := 0.0
	for _, p := range points {
		if p.fraction > highest {
			highest = p.fraction
			worst[p.thread] = true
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
