package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/takt/takt/jitter"
)

// A difference is a setting or a fact that is not the same in all runs.
type difference struct {
	Key    string
	Groups []valueGroup // a group for each value, the largest group first
}

// A valueGroup names the runs in which a setting or fact has the same value.
type valueGroup struct {
	Value string
	Runs  []string
}

// differences returns a difference for each key of [Run.Facts] whose value varies between runs, or that some runs lack.
func differences(runs []*Run) (list []difference) {
	groups := map[string]map[string][]string{}
	for _, r := range runs {
		for key, value := range r.Facts {
			if groups[key] == nil {
				groups[key] = map[string][]string{}
			}
			groups[key][value] = append(groups[key][value], r.Name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		d := difference{Key: key}
		for value, names := range groups[key] {
			d.Groups = append(d.Groups, valueGroup{value, names})
		}
		slices.SortFunc(d.Groups, func(a, b valueGroup) int {
			return cmp.Or(len(b.Runs)-len(a.Runs), cmp.Compare(a.Value, b.Value))
		})
		if len(d.Groups) > 1 || len(d.Groups[0].Runs) < len(runs) {
			list = append(list, d)
		}
	}
	return list
}

// unequalLengths describes the range of the runs' lengths if one run is over twice as long as another, and otherwise returns "". A
// sleeping run's length is its number of deadlines. A poll's length is its duration, as the number of readings depends on the
// CPU's speed.
func unequalLengths(runs []*Run) string {
	minDeadlines, maxDeadlines := jitter.Count(jitter.Unknown), jitter.Count(0)
	shortest, longest := jitter.Nanos(jitter.Unknown), jitter.Nanos(0)
	for _, r := range runs {
		if r.polled {
			shortest = min(shortest, r.Duration)
			longest = max(longest, r.Duration)
		} else {
			minDeadlines = min(minDeadlines, r.deadlines)
			maxDeadlines = max(maxDeadlines, r.deadlines)
		}
	}
	switch {
	case maxDeadlines/2 > minDeadlines:
		return fmt.Sprintf("they have from %v to %v deadlines", minDeadlines, maxDeadlines)
	case longest/2 > shortest:
		return fmt.Sprintf("they last from %v to %v", shortest, longest)
	}
	return ""
}

// differingSettings returns a phrase for each of keys whose value in [Run.Facts] is not the same in all runs.
func differingSettings(runs []*Run, keys ...string) (list []string) {
	for _, key := range keys {
		values := map[string]bool{}
		for _, r := range runs {
			values[r.Facts[key]] = true
		}
		if key == "period" || key == "policy" {
			delete(values, "") // a histogram of cyclictest's does not record these
		}
		if len(values) > 1 {
			list = append(list, "their "+key+" differs")
		}
	}
	return list
}

// mismatches returns the reasons why the runs are not comparable.
func mismatches(runs []*Run) []string {
	list := differingSettings(runs, "period", "method", "load")
	periods := unequalPeriods(runs)
	if periods != "" && len(list) == 0 {
		list = append(list, periods)
	}
	lengths := unequalLengths(runs)
	if lengths != "" {
		list = append(list, lengths+", and a longer run meets rarer spikes")
	}
	if slices.ContainsFunc(runs, func(r *Run) bool { return r.Threads != runs[0].Threads && !r.watched }) {
		list = append(list, "they have different numbers of threads, and the worst of more is worse")
	}
	return list
}
