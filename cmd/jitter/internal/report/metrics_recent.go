package report

import (
	"slices"

	"github.com/takt/takt/jitter"
)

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

// maxSince returns the worst latency among the samples that now has and before lacks, or Unknown if there are none.
// The figure is never too low.
func maxSince(now, before *jitter.Thread) jitter.Nanos {
	isRecord := !before.Lateness().Max.Known() || now.Lateness().Max > before.Lateness().Max
	if isRecord || now.Dropped > before.Dropped { // for dropped samples, the only known bound is the run's maximum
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
