package importer

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/takt/takt/jitter"
)

// otherForms holds the rest of a file's output. A tool may print one run in several forms: JSON, a histogram, a summary or samples.
// The result is read from the most detailed form, and the other forms are only checked against it.
type otherForms struct {
	text      []byte       // the file's text, without any JSON result
	histogram bool         // text has a cyclictest histogram that the result was not read from
	samples   sampleStream // the samples of cyclictest -v, unless the result was read from them
	formats   []format     // the formats of other tools that text contains
	unit      jitter.Nanos // the unit of cyclictest's text, or 0 for the default
}

// checkSingleRun takes r and err from the reader of the most detailed form, and returns them unless the file also holds another
// run. Another form belongs to the same run if it has as many threads as r, and shows neither a higher maximum nor more cycles. r
// gains a doubt if another form is unreadable, or shows that the run was not complete.
func (rest otherForms) checkSingleRun(r *jitter.Result, err error) (*jitter.Result, error) {
	if err != nil {
		return nil, err
	}
	var d doubts
	for _, read := range rest.readers(cmp.Or(r.Threads[0].Wake.Unit, rest.unit)) {
		other, err := read()
		switch {
		case errors.Is(err, errMultipleResults) || (err == nil && !isPartOf(other, r)):
			return nil, errMultipleResults
		case err != nil:
			d.add("Another part of the file could not be read: %v.", err)
		case (other.Ending == jitter.Doubtful || other.Ending == jitter.Disturbed) && r.Ending == jitter.Complete:
			d.add("%s", other.Notes[0])
		case other.Ending == jitter.Broke && r.Ending == jitter.Complete:
			d.add("Another part of the file shows that the run ended at a threshold.")
		}
	}
	return d.applyTo(r), nil
}

func isPartOf(part, whole *jitter.Result) bool {
	if len(part.Threads) != len(whole.Threads) {
		return false
	}
	for i := range part.Threads {
		p, w := &part.Threads[i], &whole.Threads[i]
		if maxLatencyOf(p) > maxLatencyOf(w) || p.Cycles > w.Cycles {
			return false
		}
	}
	return true
}

// readers returns a reader for each of the other forms.
func (rest otherForms) readers(unit jitter.Nanos) (list []func() (*jitter.Result, error)) {
	if isSummary(rest.text) {
		list = append(list, func() (*jitter.Result, error) { return readSummary(rest.text, unit) })
	}
	if rest.histogram {
		list = append(list, func() (*jitter.Result, error) { return readHistogram(rest.text, unit) })
	}
	if len(rest.samples.threads) > 0 {
		list = append(list, func() (*jitter.Result, error) { return rest.samples.result(rest.text, unit) })
	}
	for _, f := range rest.formats {
		list = append(list, func() (*jitter.Result, error) { return f.result(rest.text) })
	}
	return list
}

// maxLatencyOf returns t's maximum in whichever distribution its tool records, or 0.
func maxLatencyOf(t *jitter.Thread) jitter.Nanos {
	return max(t.Latency.Max.OrZero(), t.Wake.Max.OrZero())
}

// withoutJSON returns text with its lines of JSON blanked. The notes of a JSON result may quote another tool's lines, which must not
// be read as that tool's output.
func withoutJSON(text []byte) (rest []byte) {
	for line := range bytes.Lines(text) {
		if isJSON(line) {
			line = []byte("\n")
		}
		rest = append(rest, line...)
	}
	return rest
}
