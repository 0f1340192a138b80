package report

import (
	"math"
	"slices"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// A column is one figure of every thread.
type column struct {
	heading string
	cell    func(*jitter.Thread) string
}

// figureColumn makes a column of a time or a count.
func figureColumn[T jitter.Nanos | jitter.Count](heading string, of func(*jitter.Thread) T) column {
	return column{heading, func(t *jitter.Thread) string { return term.Figure(of(t)) }}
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

// withoutBlank leaves out the columns in which nothing is known.
func withoutBlank(r *jitter.Result, columns []column) []column {
	return slices.DeleteFunc(columns, func(c column) bool {
		return !slices.ContainsFunc(r.Threads, func(t jitter.Thread) bool { return c.cell(&t) != term.Blank })
	})
}

// distributionColumns holds a column for each figure of a distribution.
type distributionColumns struct{ min, mean, p50, p99, p999, max column }

func columnsOf(distribution string) distributionColumns {
	of := func(heading string, figure func(*jitter.Distribution) jitter.Nanos) column {
		return figureColumn(heading, func(t *jitter.Thread) jitter.Nanos { return figure(t.Distribution(distribution)) })
	}
	return distributionColumns{
		min:  of("min", func(d *jitter.Distribution) jitter.Nanos { return d.Min }),
		mean: of("mean", func(d *jitter.Distribution) jitter.Nanos { return d.Mean }),
		p50:  of("p50", func(d *jitter.Distribution) jitter.Nanos { return d.P50 }),
		p99:  of("p99", func(d *jitter.Distribution) jitter.Nanos { return d.P99 }),
		p999: of("p99.9", func(d *jitter.Distribution) jitter.Nanos { return d.P999 }),
		max:  of("max", func(d *jitter.Distribution) jitter.Nanos { return d.Max }),
	}
}

// highestPercentileColumn returns a column for the highest percentile that the run supports, if that has more than
// shownNines nines. A thread with too few samples for it gets no figure.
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
