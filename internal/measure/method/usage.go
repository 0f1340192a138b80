package method

import (
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
)

// A usageMeter measures the resources that the calling thread uses between start and stop.
type usageMeter struct {
	counters *machine.Counters // the thread's performance counters; may be nil
	began    rt.Time           // when start was called
	from     machine.Usage     // the thread's usage at that time
}

func (m *usageMeter) start() {
	m.began = rt.Now()
	m.from = machine.ThreadUsage()
}

func (m *usageMeter) stop() *result.Usage {
	counts := m.counters.Close()
	used := machine.ThreadUsage().Since(m.from)
	count := func(n int64) result.Count { return result.UnknownIfNegative(result.Count(n)) }
	return &result.Usage{
		Wall:         result.Nanos(rt.Now().Sub(m.began)),
		CPU:          result.Nanos(used.CPU),
		User:         result.Nanos(used.User),
		System:       result.Nanos(used.System),
		Voluntary:    count(used.Voluntary),
		Involuntary:  count(used.Involuntary),
		Migrations:   count(used.Migrations),
		MinorFaults:  count(used.Minor),
		MajorFaults:  count(used.Major),
		CPUCycles:    count(counts[0]),
		Instructions: count(counts[1]),
		CacheMisses:  count(counts[2]),
	}
}
