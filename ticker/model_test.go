package ticker

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
)

// A script is some tasks, and what the nth call of any of them does.
type script struct {
	tasks []Task
	acts  []action
}

type action struct {
	spend, shift time.Duration
	rate         Rate // if N is not 0
	remove       bool
	add          *Task
}

type call struct {
	task int
	Tick
}

func randomScript(r *rand.Rand) (s script) {
	task := func() Task {
		return Task{
			Rate:     Rate{1 + r.Int64N(3), time.Duration(5 + r.IntN(60))},
			Phase:    time.Duration(r.IntN(40) - 20),
			StartNow: r.IntN(4) == 0,
			CatchUp:  r.IntN(3),
		}
	}
	for range 1 + r.IntN(6) {
		s.tasks = append(s.tasks, task())
	}
	s.acts = make([]action, 300)
	for i := range s.acts {
		switch n := r.IntN(100); {
		case n < 20:
			s.acts[i].spend = time.Duration(r.IntN(50))
		case n < 30:
			s.acts[i].shift = time.Duration(r.IntN(60) - 30)
		case n < 32:
			s.acts[i].remove, s.acts[i].add = n == 30, new(task())
		}
		if r.IntN(10) == 0 {
			s.acts[i].rate = task().Rate
		}
	}
	return s
}

// model runs a script the slow and obvious way.
func (s script) model(now int64) (calls []call) {
	type state struct {
		Task
		id              int
		k, index, since int64 // since is when it began to wait for its turn
		next            Rate  // waits for the deadlines before cutoff
		cutoff, changed int64 // the times of the first and the last SetRate that wait
	}
	due := func(t *state, k int64) int64 {
		n := k * int64(t.Rate.Per)
		if n > 0 {
			n += t.Rate.N - 1
		}
		return n/t.Rate.N + int64(t.Phase)
	}
	var tasks []*state
	added := 0
	add := func(task Task) {
		t := &state{Task: task, id: added, k: -100}
		if task.StartNow {
			t.k = 0
			t.Phase += time.Duration(now)
		}
		for due(t, t.k) < now {
			t.k++
		}
		tasks, added = append(tasks, t), added+1
	}
	for _, task := range s.tasks {
		add(task)
	}
	for _, a := range s.acts {
		t := slices.MinFunc(tasks, func(a, b *state) int {
			return slices.Compare([]int64{max(due(a, a.k), a.since), due(a, a.k)}, []int64{max(due(b, b.k), b.since), due(b, b.k)})
		})
		oldest, missed := due(t, t.k), int64(0)
		now = max(now, oldest)
		horizon := now
		if t.next.N > 0 {
			horizon = min(now, t.cutoff-1)
		}
		for due(t, t.k+1+int64(t.CatchUp)) <= horizon {
			t.k, missed = t.k+1, missed+1
		}
		calls = append(calls, call{t.id, Tick{
			Index: t.index + missed, Missed: missed, Due: rt.Time(due(t, t.k)),
			Start: rt.Time(now), Late: time.Duration(now - oldest), Rate: t.Rate,
		}})
		served := due(t, t.k)
		anchor := served
		switchRate := func() {
			if t.next.N == 0 || due(t, t.k) < t.cutoff {
				return
			}
			if t.next != t.Rate {
				t.Rate, t.Phase, t.k = t.next, time.Duration(anchor), 1
				earliest := max(t.changed, served+1)
				if due(t, 1) < earliest {
					t.Phase, t.k = time.Duration(earliest), 0
				}
			}
			t.next = Rate{}
		}
		now += int64(a.spend)
		t.k, t.index, t.since = t.k+1, t.index+missed+1, now
		switchRate()
		if a.rate.N > 0 {
			if t.next.N == 0 {
				t.cutoff = now
			}
			t.next, t.changed = a.rate, now
			switchRate()
		}
		t.Phase += a.shift
		anchor += int64(a.shift)
		switchRate()
		if a.remove {
			tasks = slices.DeleteFunc(tasks, func(other *state) bool { return other == t })
		}
		if a.add != nil {
			add(*a.add)
		}
	}
	return calls
}

func (s script) run(t *testing.T, start int64) (calls []call) {
	clock := NewSimClock(rt.Time(start))
	l := &Loop{Clock: clock}
	var handles []*Handle
	var add func(Task)
	add = func(task Task) {
		id := len(handles)
		task.Do = func(k Tick) error {
			a := s.acts[len(calls)]
			k.Woke = 0
			k.Handle = nil
			calls = append(calls, call{id, k})
			if len(calls) == len(s.acts) {
				return Stop
			}
			clock.Spend(a.spend)
			if a.add != nil {
				add(*a.add)
			}
			if a.remove {
				return handles[id].Remove()
			}
			if a.rate.N > 0 {
				testenv.Check(t, handles[id].SetRate(a.rate))
			}
			return handles[id].Shift(a.shift)
		}
		handles = append(handles, testenv.Must(l.Add(task)))
	}
	for _, task := range s.tasks {
		add(task)
	}
	testenv.Check(t, l.Run(t.Context()))
	return calls
}

func TestLoopAgreesWithTheModel(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 3))
		s, start := randomScript(r), r.Int64N(1000)
		got := s.run(t, start)
		for i, want := range s.model(start) {
			if got[i] != want {
				t.Fatalf("seed %d, call %d:\n got %+v\nwant %+v", seed, i, got[i], want)
			}
		}
	}
}
