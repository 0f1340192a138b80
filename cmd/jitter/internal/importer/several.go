package importer

import (
	"cmp"

	"github.com/takt/takt/jitter"
)

// A remainder is what a file holds besides the form that its result is read from.
type remainder struct {
	text      []byte
	histogram bool
	samples   stream
	formats   []format
	unit      jitter.Nanos
}

// alone passes on the result that was read from the file, unless the file also holds another run.
// A tool may print one run in several forms, such as a summary and a histogram. Those have
// the same threads, and none shows a higher maximum or more cycles than the fullest form, which is r.
func (rest remainder) alone(r *jitter.Result, err error) (*jitter.Result, error) {
	if err != nil {
		return nil, err
	}
	for _, other := range rest.results(cmp.Or(r.Threads[0].Wake.Unit, rest.unit)) {
		if len(other.Threads) != len(r.Threads) {
			return nil, errSeveral
		}
		for i := range other.Threads {
			part, whole := &other.Threads[i], &r.Threads[i]
			if longest(part) > longest(whole) || part.Cycles > whole.Cycles {
				return nil, errSeveral
			}
		}
	}
	return r, nil
}

// results returns each result that can be read from the remainder.
func (rest remainder) results(unit jitter.Nanos) (list []*jitter.Result) {
	add := func(r *jitter.Result, err error) {
		if err == nil {
			list = append(list, r)
		}
	}
	if isSummary(rest.text) {
		add(readSummary(rest.text, unit))
	}
	if rest.histogram {
		add(readHistogram(rest.text, unit))
	}
	if len(rest.samples.threads) > 0 {
		add(rest.samples.result(rest.text, unit))
	}
	for _, f := range rest.formats {
		add(f.read(rest.text))
	}
	return list
}

// longest returns the thread's maximum, in whichever distribution its tool records.
func longest(t *jitter.Thread) jitter.Nanos { return max(t.Latency.Max, t.Wake.Max) }
