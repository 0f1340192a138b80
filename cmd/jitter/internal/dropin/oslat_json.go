package dropin

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/internal/result"
)

// WriteJSON writes the results.
func (r *OslatRun) WriteJSON(w io.Writer) error {
	start := r.report.Start.Local()
	d := rttests.OslatDocument{
		Header:  newHeader(r.Args, start, start.Add(r.report.Duration.Duration())),
		Count:   len(r.cores),
		Threads: rttests.Numbered[rttests.OslatThread]{},
	}
	d.Version = OslatVersion
	if !r.completed() {
		d.ReturnCode = 1 // some scripts pass whatever has 0
	}
	if r.ending != result.Complete {
		d.Ending = r.ending
	}
	for i, c := range r.cores {
		d.Threads[int64(i)] = rttests.OslatThread{
			CPU:       &c.cpu,
			Megahertz: c.megahertz,
			Min:       new(c.min / r.unit()),
			Average:   json.Number(fmt.Sprintf("%.6f", c.average)),
			Max:       new(c.max / r.unit()),
			Seconds:   json.Number(r.seconds()),
			Histogram: r.occupied(c),
		}
	}
	return writeIndented(w, d)
}

// occupied returns the buckets that have a count.
func (r *OslatRun) occupied(c core) rttests.Buckets {
	buckets := rttests.Buckets{}
	for i, count := range c.counts {
		if count > 0 {
			buckets[r.bucketName(int64(i))] = count
		}
	}
	return buckets
}
