package method

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/sched"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

// Isolated runs the method Callback in a child process, as a job of package isolate. Samples come back through the job's ring, and
// all else goes through two pipes:
//
//	parent: a jobRequest, then the end of the file, which stops the job
//	child:  a jobReport once its thread is set up, and another when it stops
var Isolated = &Method{
	Name:       "isolated",
	Deadlines:  result.DeadlinesAligned,
	RunsGo:     true,
	OwnProcess: true,
	choose:     lastCPU,
	newSampler: func(t *Thread) (sampler, error) { return &jobParent{periodic: periodic{t}}, nil },
}

// WorkTimeout is the minimum time that the last cycles are given to finish, once the measurement has ended.
const WorkTimeout = time.Second

var job = isolate.Define("takt/jitter", setUpJob)

// A jobRequest tells the child process what to measure.
type jobRequest struct {
	Cycle      Cycle
	Config     rt.Config
	Observe    bool // gather [sample.Evidence] in each cycle
	LockMemory bool
}

// A jobReport describes the child's sampling thread to the parent.
type jobReport struct {
	Settings  rt.Settings
	WorkSteps int64         // the calibrated amount of work in each cycle
	Usage     *result.Usage // nil in the first report
	Lost      int64         // how many samples found the job's ring full

	// If Changed is set, the thread's settings went from Before to After, and the cycle that began at ChangedAt found that.
	Changed       bool
	Before, After sched.Settings
	ChangedAt     int64
}

// A jobParent is the sampler of Isolated, in the parent process.
type jobParent struct {
	periodic
	stopJob func() // closes the pipe to the child, which stops the job
}

func (p *jobParent) run() error {
	requests, toChild, err := os.Pipe()
	if err != nil {
		return err
	}
	defer requests.Close()
	p.stopJob = sync.OnceFunc(func() { _ = toChild.Close() })
	defer p.stopJob()
	fromChild, reports, err := os.Pipe()
	if err != nil {
		return err
	}
	defer fromChild.Close()
	req := jobRequest{Cycle: p.spec.Cycle, Config: p.spec.Config, Observe: p.process.Observe, LockMemory: p.process.MemoryLocked}
	if err := json.NewEncoder(toChild).Encode(req); err != nil {
		return errors.Join(err, reports.Close())
	}
	config := isolate.Config{Spin: req.Cycle.Spin, Thread: req.Config, Files: []*os.File{requests, reports}}
	child, err := job.Start(context.Background(), config)
	_ = reports.Close() // so that the child holds the only write end
	if err != nil {
		return err
	}
	return p.follow(child, json.NewDecoder(fromChild))
}

// follow reads the child's reports, and copies its samples to the thread's ring, until the child exits.
func (p *jobParent) follow(child *isolate.Process[bool, sample.Sample], reports *json.Decoder) error {
	var r jobReport
	if err := reports.Decode(&r); err != nil {
		return errors.Join(child.Wait(), fmt.Errorf("the isolated job did not start: %w", err))
	}
	p.settings = r.Settings
	if p.work != nil {
		p.work.Steps = r.WorkSteps
	}
	close(p.ready)

	ctx := context.Background()
	for s, err := child.Receive(ctx); err == nil; s, err = child.Receive(ctx) {
		p.checkBreak(&s)
		p.spec.Ring.Push(&s)
	}
	err := child.Wait()
	if err == nil { // a job that failed may have sent no last report
		err = reports.Decode(&r)
	}
	p.usage = r.Usage
	if r.Changed {
		p.check.Adopt(r.Before, r.After, r.ChangedAt)
	}
	p.fail(account.Job{Lost: r.Lost, Died: err != nil}.Faults(p.Name())...)
	return err
}

func (p *jobParent) stop() { p.stopJob() }

// setUpJob runs in the child process. It reads the jobRequest, and schedules the sampling on the child's loop.
func setUpJob(child *isolate.Child[bool, sample.Sample]) error {
	requests, reports := child.Files[0], json.NewEncoder(child.Files[1])
	var req jobRequest
	if err := json.NewDecoder(requests).Decode(&req); err != nil {
		return err
	}
	if req.LockMemory {
		if _, err := rt.LockMemory(); err != nil { // never undone: the lock lasts until the process ends
			return err
		}
	}
	ring := sample.NewRing(1) // it is emptied after each cycle
	t := newThread(&Process{Observe: req.Observe}, Spec{Cycle: req.Cycle, Config: req.Config, Ring: ring}, req.Cycle.Rate)
	var lost int64
	c := newCallback(t, child.Loop)
	c.afterSetup = func() error { return reports.Encode(t.jobReport(lost)) }
	c.afterSampling = c.afterSetup
	var s sample.Sample
	c.afterCycle = func() error {
		if ring.Pop(&s) && !child.Send(s) {
			lost++
		}
		if t.Changed() {
			return c.last(ticker.Tick{})
		}
		return nil
	}
	if err := c.schedule(); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, requests)
		c.stop()
		time.Sleep(WorkTimeout)
		t.AbandonWork()
	}()
	return nil
}

func (t *Thread) jobReport(lost int64) jobReport {
	r := jobReport{Settings: t.settings, WorkSteps: t.WorkSteps(), Usage: t.usage, Lost: lost}
	if t.Changed() {
		r.Changed = true
		r.Before = t.check.Before
		r.After = t.check.After
		r.ChangedAt = t.check.At
	}
	return r
}
