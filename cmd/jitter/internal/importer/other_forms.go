package importer

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/takt/takt/jitter"
)

// otherForms holds the output in a file other than the form (JSON, histogram, summary or samples) that the result is read from.
type otherForms struct {
	text      []byte
	histogram bool
	samples   sampleStream
	formats   []format
	unit      jitter.Nanos
}

// checkSingleRun returns r and err, which come from reading the file, unless the file also holds another run. A tool may print one
// run in several forms, such as a summary and a histogram. r comes from the most detailed form. Another form belongs to the same
// run if it has as many threads as r, and shows neither a higher maximum nor more cycles.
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
		if longest(p) > longest(w) || p.Cycles > w.Cycles {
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

// longest returns the thread's maximum in whichever distribution its tool records, or 0.
func longest(t *jitter.Thread) jitter.Nanos {
	return max(t.Latency.Max.OrZero(), t.Wake.Max.OrZero())
}

// withoutJSON blanks the lines of JSON in text. The notes of a result may quote another tool's lines.
func withoutJSON(text []byte) (rest []byte) {
	for line := range bytes.Lines(text) {
		if isJSON(line) {
			line = []byte("\n")
		}
		rest = append(rest, line...)
	}
	return rest
}
