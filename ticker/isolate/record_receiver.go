package isolate

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/takt/takt/internal/sched"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// startCount counts the jobs that this program has started. It gives each its Call.Process.
var startCount atomic.Int64

// A recordReceiver runs in the parent. It turns the records from the job's [recordSender] into Calls, and passes them to the
// Recorder. It keeps no state for a task that has ended or was never called.
//
// A wrapper is a callback from Child.Wrap or Group.Wrap. The job announces each group, and each wrapper outside a group, with a
// [label] and a name. Its records then carry only the label.
type recordReceiver struct {
	recorder Recorder
	process  int // the value of Call.Process
	calls    *ring[record]

	// A wrapper's name is announced through the pipe, and may arrive after its records, which come through the ring.
	mutex     sync.Mutex
	announced int64            // how many wrappers and groups have been announced
	names     []wrapperName    // indexed by label.Name
	open      map[int64]record // by label number, the latest record of each group, and of each task that has not ended
	latestEnd record           // the latest End record of any task outside a group
}

// A wrapperName is a name that the job has given to wrappers or a group.
type wrapperName struct {
	text     string
	uncalled int64 // how many wrappers of this name have had no record
	newest   label // the label of the newest wrapper of this name
}

func newRecordReceiver(recorder Recorder) *recordReceiver {
	return &recordReceiver{recorder: recorder, process: int(startCount.Add(1)), open: map[int64]record{}}
}

// announce registers the label l and the name of a new wrapper or group.
func (r *recordReceiver) announce(l label, name string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.announced++
	if int(l.Name) == len(r.names) {
		r.names = append(r.names, wrapperName{text: name})
	}
	if l.Group {
		r.open[l.Number] = record{Label: l, Thread: sched.Unread()}
		return
	}
	r.names[l.Name].uncalled++
	r.names[l.Name].newest = l
}

// forward passes the records from the ring to the Recorder, until ended is closed and the ring is empty. n is the ring's notifier.
func (r *recordReceiver) forward(n notifier, ended <-chan struct{}) {
	var next record
	pop := func() bool { return r.calls.pop(&next) }
	isAnnounced := func() bool {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		return next.Label.Number < r.announced
	}
	for n.await(context.Background(), ended, pop) && n.await(context.Background(), ended, isAnnounced) {
		r.deliver(&next, nil)
	}
}

// deliver passes the record next to the Recorder. The record's label must have been announced. virtual is the job's clock if that
// is virtual, and otherwise nil.
func (r *recordReceiver) deliver(next *record, virtual ticker.Clock) {
	r.mutex.Lock()
	r.track(next)
	call := r.call(next)
	r.mutex.Unlock()
	call.Removed = next.End
	if !next.End {
		call.Clock = virtual
	}
	r.recorder.Record(call)
}

// track updates the open tasks and the counts of uncalled wrappers for the record next.
func (r *recordReceiver) track(next *record) {
	if next.First && !next.Label.Group {
		r.names[next.Label.Name].uncalled--
	}
	if next.End && !next.Label.Group {
		delete(r.open, next.Label.Number)
		r.latestEnd = *next
	} else {
		r.open[next.Label.Number] = *next
	}
}

// finish delivers an End record for each task and group that has had none. ends comes from the job's last message. died says that
// the job's process died before it sent that message, so that ends is empty.
func (r *recordReceiver) finish(ends []taskEnd, died bool) {
	for _, end := range ends {
		if end.InGroup {
			r.deliver(&end.Record, nil)
		}
	}
	for _, call := range r.lastCalls(ends) {
		call.Died = died
		r.recorder.Record(call)
	}
}

// lastCalls returns the final Calls, which all have End set, sorted by Call.Task. They cover the groups, the tasks outside groups
// that were still running, and the wrappers that were never called.
func (r *recordReceiver) lastCalls(ends []taskEnd) (calls []Call) {
	r.mutex.Lock() // a job in this process may have goroutines that still wrap callbacks
	defer r.mutex.Unlock()
	for _, end := range ends {
		if end.InGroup {
			continue
		}
		r.track(&end.Record)
		delete(r.open, end.Record.Label.Number)
		call := r.call(&end.Record)
		call.Uncalled = end.Uncalled
		call.Shared = end.Shared
		calls = append(calls, call)
	}
	for _, latest := range r.open {
		calls = append(calls, r.call(&record{End: true, Label: latest.Label, Lost: latest.Lost, Thread: latest.Thread}))
	}
	for _, name := range r.names {
		if name.uncalled > 0 {
			call := r.call(&record{End: true, Label: name.newest, Thread: sched.Unread()})
			call.Uncalled = name.uncalled
			calls = append(calls, call)
		}
	}
	if len(calls) == 0 && r.latestEnd.End { // some record must tell that the job has ended, and how
		calls = append(calls, r.call(&r.latestEnd))
	}
	slices.SortStableFunc(calls, func(a, b Call) int { return cmp.Compare(a.Task, b.Task) })
	return calls
}

// call converts the record from into a Call. The caller holds r.mutex.
func (r *recordReceiver) call(from *record) Call {
	c := Call{
		Task: int(from.Label.Number), Name: r.names[from.Label.Name].text, Group: from.Label.Group, Process: r.process,
		Tick: ticker.Tick{Due: from.Due, Rate: from.Rate}, Lost: from.Lost, End: from.End,
		Policy: rt.Policy(sched.PolicyName(from.Thread.Policy)), Priority: int(from.Thread.Priority), CPU: int(from.Thread.CPU),
	}
	if from.End {
		c.Overdue = from.Late
		return c
	}
	c.Work = from.Work
	c.Tick = ticker.Tick{
		Index: from.Index, Missed: from.Missed, Due: from.Due, Woke: from.Woke, Start: from.Start, Late: from.Late, Rate: from.Rate,
	}
	return c
}
