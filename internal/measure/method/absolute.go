package method

import (
	"errors"

	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/rt"
)

// Absolute measures the machine: its threads sleep until each deadline, in a loop that Go's scheduler and garbage collector cannot
// delay.
var Absolute = &Method{
	Name:       "absolute",
	Deadlines:  result.DeadlinesAligned,
	choose:     everyCPU,
	newSampler: func(t *Thread) (sampler, error) { return newSleeper(t), nil },
}

// Relative sleeps for one period after each cycle, and so drifts.
var Relative = &Method{
	Name:      "relative",
	Deadlines: result.DeadlinesNone,
	choose:    everyCPU,
	newSampler: func(t *Thread) (sampler, error) {
		s := newSleeper(t)
		s.loop.Relative = true
		return s, nil
	},
}

// A sleeper is the [sampler] of Absolute and Relative. It runs a [sample.Sampler] on a locked thread.
type sleeper struct {
	periodic
	loop sample.Sampler
}

func newSleeper(t *Thread) *sleeper {
	return &sleeper{periodic{t}, sample.Sampler{
		ID:           t.spec.ID,
		Grid:         t.grid,
		Ring:         t.spec.Ring,
		Work:         t.work,
		Tail:         wait.NewTail(int64(t.spec.Spin)),
		Guard:        wait.Guard{ThreadsX16: t.spec.ThreadsX16},
		BreakTrigger: t.process.BreakTrigger,
		Settings:     &t.check,
		Wall:         t.spec.Clock == rt.Realtime,
	}}
}

// run sets up the calling thread, samples until the run ends, and restores the thread's settings.
func (s *sleeper) run() (err error) {
	config := s.spec.Config
	// The run may have restricted this process's threads to the CPUs that are not measured. A sampling thread without a CPU of its
	// own would inherit that affinity, so give it all the CPUs that the process started with.
	if !s.Pinned() {
		config.CPUs = s.process.Inherited
	}
	undo, err := rt.LockThread(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, undo()) }()
	if s.spec.SMIDevice != "" { // open it after pinning, since a read from another CPU would interrupt the measured CPU
		s.loop.SMIs, err = sample.OpenSMICounter(s.spec.SMIDevice)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.loop.SMIs.Close()) }()
	}
	s.loop.Bind()
	s.observe()
	if err := s.finishSetup(); err != nil {
		return err
	}
	s.loop.Observer = s.observer
	s.loop.RealTime = s.settings.Policy.RealTime()
	s.loop.Run()
	s.finishSampling()
	return nil
}

func (s *sleeper) start() {
	s.loop.Grid = s.grid
	s.loop.Start(s.firstDeadline(), s.end)
}

func (s *sleeper) stop() { s.loop.Stop() }

func (s *sleeper) unserved(served Progress) account.Unserved {
	switch {
	case !s.loop.Relative:
		return s.periodic.unserved(served)
	case served.Stuck: // a relative loop has only one pending deadline: the end of its current sleep
		return account.UnservedAt(max(served.Until, s.firstDeadline())+int64(s.Rate().Offset(1)), served.End)
	}
	return account.Unserved{}
}
