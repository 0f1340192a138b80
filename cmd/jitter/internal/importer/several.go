package importer

import (
	"cmp"

	"github.com/takt/takt/jitter"
)

// contents is all that was found in one file.
type contents struct {
	text    []byte
	samples *stream
	formats []format
	unit    jitter.Nanos
}

// alone passes on the result that was read from the file, unless the file also holds another run.
// A tool may print one run in several forms, such as a summary and a histogram. Those have
// the same threads, and none shows a higher maximum or more cycles than the fullest form, which is r.
func (c contents) alone(r *jitter.Result, err error) (*jitter.Result, error) {
	if err != nil {
		return nil, err
	}
	for _, other := range c.results(cmp.Or(r.Threads[0].Wake.Unit, c.unit)) {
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

// results returns each result that can be read from the file's text.
func (c contents) results(unit jitter.Nanos) (list []*jitter.Result) {
	add := func(r *jitter.Result, err error) {
		if err == nil {
			list = append(list, r)
		}
	}
	if isSummary(c.text) {
		add(readSummary(c.text, unit))
	}
	if isHistogram(c.text) {
		add(readHistogram(c.text, unit))
	}
	if len(c.samples.threads) > 0 {
		add(c.samples.result(c.text, unit))
	}
	for _, f := range c.formats {
		add(f.read(c.text))
	}
	return list
}

// longest returns the thread's maximum, in whichever distribution its tool records.
func longest(t *jitter.Thread) jitter.Nanos { return max(t.Latency.Max, t.Wake.Max) }
