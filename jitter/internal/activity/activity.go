// Package activity finds what the machine was doing around each spike, from /proc.
package activity

import (
	"fmt"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/jitter/internal/cause"
	"github.com/takt/takt/rt"
)

const (
	// A Monitor takes a reading this often, and sooner after a spike.
	readEvery = 500 * time.Millisecond
	// After reading the machine, or its tasks, it leaves them alone for so many times as long.
	readingCost = 200
	// Below this latency, in ns, every task has run for long enough to be a suspect.
	worthAName = 20_000
)

// A Thread is a sampling thread whose spikes are to be looked into.
type Thread struct {
	Spikes   *cause.Log
	Settings rt.Settings
	Pinned   bool
}

// A Monitor has a goroutine of its own, so that slow files never hold up the collector.
type Monitor struct {
	root    machine.Root
	machine *machine.Monitor
	rtPause time.Duration

	threads []Thread
	begin   rt.Time
	polite  bool

	first, before, last reading // the run's first, and its two newest
	tasks, tasksBefore  map[int]machine.Task
	nextRead, nextTasks rt.Time
	waits               []wait
}

type reading struct {
	machine.Activity
	at rt.Time
}

// A wait is a spike that still lacks the task that made its thread wait.
type wait struct {
	thread Thread
	spike  cause.Spike
}

// New returns a Monitor for a process that inherited those CPUs.
func New(root machine.Root, cpus rt.CPUSet) *Monitor {
	allowed, period := root.RTThrottling()
	return &Monitor{root: root, machine: root.Monitor(cpus...), tasks: root.Tasks(false), rtPause: period - allowed}
}

// Prepare takes the first reading, before the window opens. polite says that the Monitor
// shares CPUs with samplers that do not outrank it.
func (m *Monitor) Prepare(threads []Thread, polite bool) {
	m.threads = threads
	m.polite = polite
	m.read()
}

// Run watches a run that began at begin until stop, and then once more. If stop says that someone is waiting,
// only a long spike is worth the milliseconds that this takes. collect must bring the threads' logs up to date.
func (m *Monitor) Run(begin rt.Time, collect func(), stop <-chan bool) {
	m.begin = begin
	ticks := time.NewTicker(100 * time.Millisecond)
	defer ticks.Stop()
	for final := false; !final; {
		select {
		case <-ticks.C:
		case hurry := <-stop:
			final = true
			if hurry && !m.hasLongSpike() {
				return
			}
		}
		now := rt.Now()
		if final || now >= m.nextRead {
			collect() // so the spikes up to now all lie between the last reading and the next
			m.visit(now)
		}
		if len(m.waits) > 0 && (final || now >= m.nextTasks) {
			m.nameTasks()
		}
	}
}

func (m *Monitor) read() {
	from := rt.Now()
	m.before = m.last
	m.last = reading{m.machine.Read(), from}
	m.nextRead = from.Add(readingCost * rt.Now().Sub(from))
	if m.first.at == 0 {
		m.first = m.last
	}
}

// newSpikes returns the spikes that ended by then and have not been looked into, the worst first.
func (m *Monitor) newSpikes(t Thread, until rt.Time) (spikes []cause.Spike) {
	for _, s := range t.Spikes.Worst() {
		if s.Activity == nil && int64(m.begin)+s.At+s.Late <= int64(until) {
			spikes = append(spikes, s)
		}
	}
	return spikes
}

func (m *Monitor) hasLongSpike() bool {
	for _, w := range m.waits {
		if w.spike.Waited.Nanos() >= int64(time.Millisecond) {
			return true
		}
	}
	for _, t := range m.threads {
		spikes := m.newSpikes(t, rt.Now())
		if len(spikes) > 0 && spikes[0].Late >= int64(time.Millisecond) {
			return true
		}
	}
	return false
}

// visit gives each new spike its activity.
func (m *Monitor) visit(now rt.Time) {
	due := now.Sub(m.last.at) >= readEvery
	for _, t := range m.threads {
		due = due || len(m.newSpikes(t, now)) > 0
	}
	if !due {
		return
	}
	m.read()
	for _, t := range m.threads {
		for i, s := range m.newSpikes(t, now) {
			s.Activity = new(cause.Activity)
			if t.Pinned {
				*s.Activity = m.compare(t.Settings)
				s.Activity.Worst = i == 0
			}
			t.Spikes.SetActivity(s.At, *s.Activity)
			if t.Pinned && s.MostlyWaited() && s.Late >= worthAName {
				m.waits = append(m.waits, wait{t, s})
			}
		}
	}
}

// compare sets the newest stretch of time against the run before it.
func (m *Monitor) compare(thread rt.Settings) cause.Activity {
	cpu := thread.CPUs[0]
	earlier := m.before.at.Sub(m.first.at)
	a := cause.Activity{Length: m.last.at.Sub(m.before.at), SMIs: m.last.SMIs - m.before.SMIs}
	if thread.Policy.RealTime() {
		a.RTPause = m.rtPause
	} else {
		a.Throttlings = m.last.Throttlings - m.before.Throttlings
	}
	usual := func(total int64) int64 { return int64(float64(total) * float64(a.Length) / float64(max(earlier, 1))) }
	usuallyStolen := time.Duration(usual(int64(m.before.Stolen[cpu] - m.first.Stolen[cpu])))
	a.Stolen = m.last.Stolen[cpu] - m.before.Stolen[cpu] - machine.StatUnit - usuallyStolen
	if earlier < a.Length { // nothing is usual yet
		return a
	}
	for source := range m.last.Interrupts {
		count := m.last.Count(source, cpu) - m.before.Count(source, cpu)
		expected := usual(m.before.Count(source, cpu) - m.first.Count(source, cpu))
		excess, largest := count-expected, a.Count-a.Usual
		if count >= 50+4*expected && (excess > largest || (excess == largest && source > a.Source)) {
			a.Source, a.Count, a.Usual = source, count, expected
		}
	}
	return a
}

// nameTasks reads the tasks, and finds one for each wait.
func (m *Monitor) nameTasks() {
	from := rt.Now()
	m.tasksBefore = m.tasks
	m.tasks = m.root.Tasks(m.polite)
	m.nextTasks = from.Add(readingCost * rt.Now().Sub(from))
	for _, w := range m.waits {
		m.blame(w.spike.Activity, w.thread.Settings, time.Duration(w.spike.Waited.Nanos()))
		w.thread.Spikes.SetActivity(w.spike.At, *w.spike.Activity)
	}
	m.waits = m.waits[:0]
}

// blame looks for the task that had the CPU: of those that ran there for long
// enough, one that outranks the thread, or else the busiest.
func (m *Monitor) blame(a *cause.Activity, thread rt.Settings, waited time.Duration) {
	var longest time.Duration
	var suspects, outranking int
	for tid, task := range m.tasks {
		ran := task.Ran - m.tasksBefore[tid].Ran
		runs := task.Runs - m.tasksBefore[tid].Runs
		outranks := task.Priority > 0 && task.Priority >= thread.Priority
		if tid == thread.TID || task.CPU != thread.CPUs[0] || ran < waited/2 {
			continue
		}
		// Many short runs do not add up to one long wait.
		if outranks && ran/time.Duration(max(runs, 1)) < min(waited/8, 500*time.Microsecond) {
			continue
		}
		suspects++
		if outranks {
			outranking++
		}
		if (outranks && !a.Outranks) || (outranks == a.Outranks && ran > longest) {
			longest = ran
			a.Outranks = outranks
			a.Task = fmt.Sprintf("%s (pid %d)", task.Name, task.PID)
		}
	}
	// An ordinary task delays a real-time one only from inside the kernel, and the one that did may be gone.
	a.Only = outranking == 1 || (suspects == 1 && !thread.Policy.RealTime())
}
