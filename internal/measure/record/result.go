package record

import (
	"sync"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/ticker/isolate"
)

// Method is the method name that a recorder's results carry.
const Method result.Method = "recorder"

// A Recorder builds results from a set of tasks, including retired tasks (see [Set]). The zero value works, and is safe for concurrent use.
type Recorder struct {
	Tasks Set
	// Facts describe the machine. If Facts is nil, the first call of Result inspects the host.
	Facts *machine.Facts

	mu       sync.Mutex // held while a result is made
	retired  retiredTasks
	readings map[Source]*reading // each source's totals at the last Interval; nil until the first Interval
}

// Sampling returns the description of the samples in a recorder's results.
func Sampling() result.Sampling {
	return result.Sampling{Deadlines: result.DeadlinesPeriodic, Named: true}
}

// Record records c, an isolated job's report of a call or of the end of a task.
func (r *Recorder) Record(c isolate.Call) {
	if r.Tasks.Record(c) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.Tasks.Prune(r.retire)
	}
}

// Result returns the figures so far. Pass Complete as ending once the loop has ended, and Running until then.
func (r *Recorder) Result(ending result.Ending) *result.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	sources := r.Tasks.Sources(r.retire)
	if r.Facts == nil {
		r.Facts = new(machine.Host.Inspect(nil))
	}
	all := newResult(ending)
	all.Machine = r.Facts.Map()
	all.Facts = *r.Facts
	all.Duration = r.retired.duration
	// The first pass finds the length of the run, which all the timelines share.
	for _, source := range sources {
		source.With(func() { all.Duration = max(all.Duration, result.Nanos(source.Snapshot(false).Length)) })
	}
	for _, source := range sources {
		source.With(func() { addSource(all, source) })
	}
	r.retired.addTo(all)
	all.Start = r.Tasks.Start()
	if len(all.Threads) == 1 && all.Threads[0].Rate.N > 0 {
		all.Obtained["period"] = all.Threads[0].Rate.String()
	}
	cause.FindPatterns(all)
	return all
}

// Retire frees the tasks called name that have ended, and keeps their figures.
func (r *Recorder) Retire(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Tasks.Retire(name, r.retire)
}

// retire keeps the figures of a task that is about to be freed.
func (r *Recorder) retire(task Source) {
	if r.readings != nil {
		r.retired.unread.add(r.lastReading(task).advance(task))
		delete(r.readings, task)
	}
	r.retired.add(task)
}

func newResult(ending result.Ending) *result.Result {
	return &result.Result{
		Format:   result.Format,
		Ending:   ending,
		CPUTime:  result.Unknown,
		Asked:    result.Settings{},
		Obtained: result.Settings{"method": string(Method)},
		Setup:    result.Setup{Method: Method},
		Sampling: Sampling(),
		Threads:  []result.Thread{},
	}
}

// addSource adds the thread and the notes of a task or a group to r. Call it within the source's With.
func addSource(r *result.Result, source Source) {
	s := source.Snapshot(r.Ending != result.Running)
	r.Duration = max(r.Duration, result.Nanos(s.Length))
	t := source.Thread()
	s.Figures.Fill(&t, int64(r.Duration)+1, true)
	t.Unfinished += result.Count(s.Uncalled)
	r.Threads = append(r.Threads, t)
	r.Notes = append(r.Notes, s.Notes...)
	r.Notes = append(r.Notes, s.Faults...)
	if len(s.Faults) > 0 && r.Ending == result.Complete {
		r.Ending = result.Disturbed
	}
}
