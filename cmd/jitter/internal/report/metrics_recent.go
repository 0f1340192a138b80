package report

import (
	"slices"

	"github.com/takt/takt/jitter"
)

// addRecentMax writes a gauge of each thread's maximum latency since an earlier update. earlier holds the same threads as of that
// update, and is empty if there was none.
func (m *metricsFile) addRecentMax(threads, earlier []jitter.Thread) {
	m.family("latency_recent_max_seconds", "gauge", "The maximum of latency since the last update")
	for i := range threads {
		before := new(jitter.Thread)
		if i < len(earlier) {
			before = &earlier[i]
		}
		worst := maxSince(&threads[i], before)
		if worst.Known() {
			m.add("", seconds(worst), metricLabel("thread", threads[i].Name))
		}
	}
}

// maxSince returns an upper bound on the latency of the samples that a thread gained between its states before and now. It returns
// Unknown if there are no new samples.
func maxSince(now, before *jitter.Thread) jitter.Nanos {
	hasNewMax := !before.Lateness().Max.Known() || now.Lateness().Max > before.Lateness().Max
	if hasNewMax || now.Dropped > before.Dropped { // for dropped samples, the only known bound is the run's maximum
		return now.Lateness().Max
	}
	counts := map[jitter.Nanos]int64{}
	for _, b := range before.Lateness().Histogram {
		counts[b.Low] = b.Count
	}
	for _, b := range slices.Backward(now.Lateness().Histogram) {
		if b.Count > counts[b.Low] {
			return min(b.High(), now.Lateness().Max)
		}
	}
	return jitter.Unknown
}
