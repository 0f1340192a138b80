package jitter

import (
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/run"
	"github.com/takt/takt/ticker"
)

// resultOfRun puts a run's report into the form that is saved. Unless whole, it leaves out what is costly.
func resultOfRun(c Config, report *run.Report, whole bool) *Result {
	r := &Result{
		Format:   Format,
		Tool:     "takt " + Version(),
		Ending:   report.Ending,
		Start:    report.Start,
		Duration: Nanos(report.Length),
		Notes:    report.Notes,
		CPUTime:  Nanos(report.CPUTime),
		Asked:    c.settings(),
		Obtained: c.obtained(report),
		Setup:    Setup{Method: c.method(), CPUs: report.CPUs, Policy: report.Threads[0].Settings.Policy, CStates: report.CStates},
	}
	if r.Setup.Method == Watch { // each thread has its own
		r.Setup.Policy = ""
	}
	traced := false
	if report.Analysis != nil {
		r.Setup.Trace = report.Analysis.Level()
		traced = report.Analysis.Whole()
	}
	for i := range report.Threads {
		measured := &report.Threads[i]
		t := threadOf(measured)
		t.summarize(measured.Figures, int64(report.Length), whole)
		if !whole {
			for i := range measured.Latest {
				t.Spikes = append(t.Spikes, spikeOf(&measured.Latest[i]))
			}
		}
		if measured.Polling != nil {
			t.setPolling(measured.Polling, traced)
		}
		if measured.Watched != nil {
			t.setWatched(measured.Watched, measured.Settings)
		}
		r.Threads = append(r.Threads, t)
	}
	if whole && report.Analysis != nil {
		r.Ranking = rankingOf(report.Analysis.Ranking(int64(r.busiest().spacing(r.Duration))))
	}
	return r
}

// threadOf returns a Thread with all but its figures.
func threadOf(measured *run.Thread) Thread {
	s := measured.Settings
	t := Thread{
		Name:      measured.Name,
		CPU:       ifKnown(Count(measured.CPU)),
		Policy:    s.Policy,
		Priority:  Count(s.Priority),
		Slack:     Nanos(s.Slack),
		Slice:     Nanos(s.Slice),
		Rate:      measured.Rate,
		WorkSteps: Count(measured.WorkSteps),
	}
	if measured.Usage.Wall > 0 {
		t.Usage = usageOf(measured.Usage)
	}
	for _, use := range measured.Idle {
		t.Idle = append(t.Idle, IdleState{
			Name:        use.Name,
			ExitLatency: ifKnown(Nanos(use.ExitLatency)),
			Barred:      use.Barred,
			Entries:     ifKnown(Count(use.Entries)),
		})
	}
	return t
}

// ifKnown converts a figure that is negative where it could not be read.
func ifKnown[T figure](value T) T {
	if value < 0 {
		return Unknown
	}
	return value
}

func usageOf(u method.Usage) *Usage {
	return &Usage{
		Wall:         Nanos(u.Wall),
		CPU:          Nanos(u.CPU),
		User:         Nanos(u.User),
		System:       Nanos(u.System),
		Voluntary:    Count(u.Voluntary),
		Involuntary:  Count(u.Involuntary),
		Migrations:   ifKnown(Count(u.Migrations)),
		MinorFaults:  Count(u.Minor),
		MajorFaults:  Count(u.Major),
		CPUCycles:    ifKnown(Count(u.CPUCycles)),
		Instructions: ifKnown(Count(u.Instructions)),
		CacheMisses:  ifKnown(Count(u.CacheMisses)),
	}
}

// setPolling adds what only a poll has to the thread's figures, and takes away what it has not.
func (t *Thread) setPolling(p *method.Polling, traced bool) {
	t.Polls = t.Cycles
	t.Polling = &Polling{
		Counter:        p.Counter,
		Hertz:          Count(p.Hertz),
		Interruptions:  Count(p.Count),
		Lost:           Nanos(p.Lost),
		HardwareGaps:   Unknown,
		HardwareMax:    Unknown,
		UnexplainedMax: Nanos(p.UnexplainedMax),
		SMIs:           ifKnown(Count(p.SMIs)),
	}
	if traced {
		t.Polling.HardwareGaps = Count(p.HardwareGaps)
		t.Polling.HardwareMax = Nanos(p.HardwareMax)
	}
	t.Rate = ticker.Rate{}
	t.forgetDrift()
}

func (t *Thread) forgetDrift() {
	t.Drift = Unknown
	for i := range t.Timeline.Drift {
		t.Timeline.Drift[i] = Unknown
	}
}
