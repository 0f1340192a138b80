package dropin

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/internal/result"
)

// WriteJSON writes the results to w in the format of oslat --json.
func (r *OslatRun) WriteJSON(w io.Writer) error {
	start := r.report.Start.Local()
	d := rttests.OslatDocument{
		Header:  newHeader(r.Args, start, start.Add(r.report.Duration.Duration())),
		Count:   len(r.cpus),
		Threads: rttests.Numbered[rttests.OslatThread]{},
	}
	d.Version = OslatVersion
	if !r.completed() {
		d.ReturnCode = 1 // some scripts treat a return code of 0 as a pass
	}
	if r.ending != result.Complete {
		d.Ending = r.ending
	}
	for i, c := range r.cpus {
		d.Threads[int64(i)] = rttests.OslatThread{
			CPU:       &c.cpu,
			Megahertz: c.megahertz,
			Min:       new(c.min / r.unit()),
			Average:   json.Number(fmt.Sprintf("%.6f", c.average)),
			Max:       new(c.max / r.unit()),
			Seconds:   json.Number(r.seconds()),
			Histogram: r.nonEmptyBuckets(c),
		}
	}
	return writeIndented(w, d)
}

// nonEmptyBuckets returns the counts of c that are not zero, keyed by bucketName.
func (r *OslatRun) nonEmptyBuckets(c cpuStats) rttests.Buckets {
	buckets := rttests.Buckets{}
	for i, count := range c.counts {
		if count > 0 {
			buckets[r.bucketName(int64(i))] = count
		}
	}
	return buckets
}
