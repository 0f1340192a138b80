package jitter

import (
	"fmt"
	"slices"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

const (
	// The detective takes a reading this often, and sooner after a spike.
	readEvery = 500 * time.Millisecond
	// After reading the machine, or its tasks, it leaves them alone for so many times as long.
	readingCost = 200
	// Below this, every task has run for long enough to be a suspect.
	worthAName = 20_000
)

// A detective finds what was happening on the machine around each spike. It has a
// goroutine of its own, so that slow files never hold up the collector.
type detective struct {
	root    machine.Root
	monitor *machine.Monitor
	rtPause time.Duration
	polite  bool // it shares CPUs with samplers that do not outrank it

	first, before, last reading // the run's first, and its two newest
	tasks, tasksBefore  map[int]machine.Task
	nextRead, nextTasks rt.Time
}

type reading struct {
	machine.Activity
	at rt.Time
}

func newDetective(root machine.Root, cpus rt.CPUSet) *detective {
	d := &detective{root: root, monitor: root.Monitor(cpus...), tasks: root.Tasks(false)}
	allowed, period := root.RTThrottling()
	d.rtPause = period - allowed
	return d
}

func (d *detective) read() {
	from := rt.Now()
	d.before, d.last = d.last, reading{d.monitor.Read(), from}
	if d.nextRead = from.Add(readingCost * rt.Now().Sub(from)); d.first.at == 0 {
		d.first = d.last
	}
}

func (d *detective) readTasks() {
	from := rt.Now()
	d.tasksBefore, d.tasks = d.tasks, d.root.Tasks(d.polite)
	d.nextTasks = from.Add(readingCost * rt.Now().Sub(from))
}

// investigate runs until stop, and then once more. If stop says that someone is
// waiting, only a long spike is worth the milliseconds that this takes.
func (r *Run) investigate(d *detective, stop <-chan bool) {
	pace := time.NewTicker(100 * time.Millisecond)
	defer pace.Stop()
	var scenes []pendingScene
	for final := false; !final; {
		select {
		case <-pace.C:
		case hurry := <-stop:
			if final = true; hurry && !r.hasLongSpike(scenes) {
				return
			}
		}
		now := rt.Now()
		if final || now >= d.nextRead {
			scenes = append(scenes, r.visit(d, now)...)
		}
		if len(scenes) > 0 && (final || now >= d.nextTasks) {
			d.readTasks()
			r.mu.Lock()
			for _, p := range scenes {
				d.blame(p.scene, p.thread.settings, p.waited)
			}
			r.mu.Unlock()
			scenes = scenes[:0]
		}
	}
}

func (r *Run) hasLongSpike(pending []pendingScene) bool {
	found := slices.ContainsFunc(pending, func(p pendingScene) bool { return p.waited >= time.Millisecond })
	r.eachNewSpike(rt.Now(), func(_ *thread, s *spike, _ bool) { found = found || s.late >= int64(time.Millisecond) })
	return found
}

// A pendingScene still lacks the task that made its thread wait.
type pendingScene struct {
	scene  *scene
	thread *thread
	waited time.Duration
}

// visit gives each new spike its scene.
func (r *Run) visit(d *detective, now rt.Time) (pending []pendingScene) {
	// Spikes up to now are in the rings, so they all lie between the last reading and the next.
	r.drain()
	fresh := false
	r.eachNewSpike(now, func(*thread, *spike, bool) { fresh = true })
	if !fresh && now.Sub(d.last.at) < readEvery {
		return nil
	}
	d.read()
	r.eachNewSpike(now, func(t *thread, s *spike, worst bool) {
		if s.scene = new(scene); len(t.config.CPUs) == 0 {
			return
		}
		*s.scene = d.scene(t.settings)
		if s.scene.worst = worst; s.waited() && s.late >= worthAName {
			pending = append(pending, pendingScene{s.scene, t, time.Duration(s.Waited.Nanos())})
		}
	})
	return pending
}

func (r *Run) eachNewSpike(until rt.Time, do func(t *thread, s *spike, worst bool)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.threads {
		worst := true
		for i := range t.spikes.n {
			if s := &t.spikes.worst[i]; s.scene == nil && t.begin+s.at+s.late <= int64(until) {
				do(t, s, worst)
				worst = false
			}
		}
	}
}

// scene compares the newest stretch of time with the run before it.
func (d *detective) scene(thread rt.Settings) scene {
	cpu, earlier := thread.CPUs[0], d.before.at.Sub(d.first.at)
	s := scene{length: d.last.at.Sub(d.before.at), smis: d.last.SMIs - d.before.SMIs}
	if s.rtPause = d.rtPause; !thread.Policy.RealTime() {
		s.rtPause, s.throttlings = 0, d.last.Throttlings-d.before.Throttlings
	}
	usual := func(total int64) int64 { return int64(float64(total) * float64(s.length) / float64(max(earlier, 1))) }
	s.stolen = d.last.Stolen[cpu] - d.before.Stolen[cpu] - machine.StatUnit - time.Duration(usual(int64(d.before.Stolen[cpu]-d.first.Stolen[cpu])))
	if earlier < s.length { // nothing is usual yet
		return s
	}
	for source := range d.last.Interrupts {
		count, expected := d.last.Count(source, cpu)-d.before.Count(source, cpu), usual(d.before.Count(source, cpu)-d.first.Count(source, cpu))
		if excess := count - expected; count >= 50+4*expected && (excess > s.count-s.usual || (excess == s.count-s.usual && source > s.source)) {
			s.source, s.count, s.usual = source, count, expected
		}
	}
	return s
}

// blame looks for the task that had the CPU: of those that ran there for long
// enough, one that outranks the thread, or else the busiest.
func (d *detective) blame(s *scene, thread rt.Settings, waited time.Duration) {
	var most time.Duration
	var suspects, outranking int
	for tid, task := range d.tasks {
		ran, outranks := task.Ran-d.tasksBefore[tid].Ran, task.Priority > 0 && task.Priority >= thread.Priority
		if tid == thread.TID || task.CPU != thread.CPUs[0] || ran < waited/2 {
			continue
		}
		// Many short runs do not add up to one long wait.
		if runs := task.Runs - d.tasksBefore[tid].Runs; outranks && ran/time.Duration(max(runs, 1)) < min(waited/8, 500*time.Microsecond) {
			continue
		}
		if suspects++; outranks {
			outranking++
		}
		if (outranks && !s.outranks) || (outranks == s.outranks && ran > most) {
			most, s.outranks, s.task = ran, outranks, fmt.Sprintf("%s (pid %d)", task.Name, task.PID)
		}
	}
	// An ordinary task delays a real-time one only from inside the kernel, and the one that did may be gone.
	s.only = outranking == 1 || (suspects == 1 && !thread.Policy.RealTime())
}
