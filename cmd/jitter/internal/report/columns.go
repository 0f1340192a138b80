package report

import (
	"math"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// A column is a column of a table that has a row for each thread.
type column struct {
	heading string
	cell    func(*jitter.Thread) string // returns the text for a thread's row
}

// figureColumn returns a column that shows the duration or count that figure returns for each thread.
func figureColumn[T jitter.Nanos | jitter.Count](heading string, figure func(*jitter.Thread) T) column {
	return column{heading, func(t *jitter.Thread) string { return term.Figure(figure(t)) }}
}

// threadRows returns a table with a row for each thread. corner is the heading above the threads' names.
func threadRows(r *jitter.Result, corner string, columns []column) [][]string {
	head := []string{corner}
	for _, c := range columns {
		head = append(head, c.heading)
	}
	rows := [][]string{head}
	for i := range r.Threads {
		row := []string{r.Threads[i].Name}
		for _, c := range columns {
			row = append(row, c.cell(&r.Threads[i]))
		}
		rows = append(rows, row)
	}
	return rows
}

// mainRows returns the table of threads that every report has.
func mainRows(r *jitter.Result, columns []column) [][]string {
	return threadRows(r, heading(r, mainDistribution(r)), columns)
}

// withoutBlank returns columns without any column that is blank for all of r's threads.
func withoutBlank(r *jitter.Result, columns []column) []column {
	return slices.DeleteFunc(columns, func(c column) bool {
		return !slices.ContainsFunc(r.Threads, func(t jitter.Thread) bool { return c.cell(&t) != term.Blank })
	})
}

// distributionColumns holds a column for each figure of a distribution.
type distributionColumns struct{ min, mean, p50, p99, p999, max column }

func columnsOf(distribution string) distributionColumns {
	newColumn := func(heading string, figure func(*jitter.Distribution) jitter.Nanos) column {
		return figureColumn(heading, func(t *jitter.Thread) jitter.Nanos { return figure(t.Distribution(distribution)) })
	}
	return distributionColumns{
		min:  newColumn("min", func(d *jitter.Distribution) jitter.Nanos { return d.Min }),
		mean: newColumn("mean", func(d *jitter.Distribution) jitter.Nanos { return d.Mean }),
		p50:  newColumn("p50", func(d *jitter.Distribution) jitter.Nanos { return d.P50 }),
		p99:  newColumn("p99", func(d *jitter.Distribution) jitter.Nanos { return d.P99 }),
		p999: newColumn("p99.9", func(d *jitter.Distribution) jitter.Nanos { return d.P999 }),
		max:  newColumn("max", func(d *jitter.Distribution) jitter.Nanos { return d.Max }),
	}
}

// highestPercentileColumn returns a column for the highest percentile that any thread has enough samples for (see
// [supportedNines]). A thread with too few samples gets a blank cell. shownNines is the number of nines in the highest percentile
// that the table already shows, such as 2 for p99. If the new column would be no higher, the result is nil.
func highestPercentileColumn(r *jitter.Result, shownNines int) []column {
	name := mainDistribution(r)
	nines := 0
	for i := range r.Threads {
		nines = max(nines, supportedNines(r.Threads[i].Distribution(name)))
	}
	if nines <= shownNines {
		return nil
	}
	percentile := func(t *jitter.Thread) jitter.Nanos {
		d := t.Distribution(name)
		if supportedNines(d) < nines {
			return jitter.Unknown
		}
		return d.Percentile(100 - math.Pow10(2-nines))
	}
	return []column{figureColumn("p99."+strings.Repeat("9", nines-2), percentile)}
}

// supportedNines returns the number of nines (3 for p99.9) in the highest percentile that has at least ten of d's samples above
// it.
func supportedNines(d *jitter.Distribution) (nines int) {
	const maxNines = 9 // a percentile is precise to a billionth
	for n := d.Count.OrZero(); n >= 100 && nines < maxNines; n /= 10 {
		nines++
	}
	return nines
}
