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

// Isolated runs the method Callback as a job of package isolate. Samples come back through the job's ring, and
// all else goes through two pipes:
//
//	parent: an order, then the end of the file, which stops the job
//	child:  a report once its thread is set up, and another when it stops
var Isolated = &Method{
	Name:       "isolated",
	Deadlines:  result.DeadlinesAligned,
	RunsGo:     true,
	OwnProcess: true,
	choose:     lastCPU,
	newSampler: func(t *Thread) (sampler, error) { return &jobParent{periodic: periodic{t}}, nil },
}

// WorkPatience is the least time that the last cycles may take, once the window has closed.
const WorkPatience = time.Second

var job = isolate.Define("takt/jitter", setUpJob)

type order struct {
	Cycle      Cycle
	Config     rt.Config
	Observe    bool
	LockMemory bool
}

type report struct {
	Settings  rt.Settings
	WorkSteps int64
	Usage     *result.Usage
	Lost      int64 // samples

	Changed       bool
	Before, After sched.Settings
	ChangedAt     int64
}

// A jobParent is the parent's side.
type jobParent struct {
	periodic
	stopJob func()
}

func (p *jobParent) run() error {
	orders, toChild, err := os.Pipe()
	if err != nil {
		return err
	}
	defer orders.Close()
	p.stopJob = sync.OnceFunc(func() { _ = toChild.Close() })
	defer p.stopJob()
	fromChild, reports, err := os.Pipe()
	if err != nil {
		return err
	}
	defer fromChild.Close()
	o := order{Cycle: p.spec.Cycle, Config: p.spec.Config, Observe: p.process.Observe, LockMemory: p.process.MemoryLocked}
	if err := json.NewEncoder(toChild).Encode(o); err != nil {
		return errors.Join(err, reports.Close())
	}
	child, err := job.Start(context.Background(), isolate.Config{Spin: o.Cycle.Spin, Thread: o.Config, Files: []*os.File{orders, reports}})
	_ = reports.Close() // so that the child's end is the last
	if err != nil {
		return err
	}
	return p.follow(child, json.NewDecoder(fromChild))
}

// follow takes the child's reports and samples, until it ends.
func (p *jobParent) follow(child *isolate.Process[bool, sample.Sample], reports *json.Decoder) error {
	var r report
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
		p.checkWire(&s)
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

// setUpJob is the child's side.
func setUpJob(child *isolate.Child[bool, sample.Sample]) error {
	orders, reports := child.Files[0], json.NewEncoder(child.Files[1])
	var o order
	if err := json.NewDecoder(orders).Decode(&o); err != nil {
		return err
	}
	if o.LockMemory {
		if _, err := rt.LockMemory(); err != nil { // until the process ends
			return err
		}
	}
	ring := sample.NewRing(1) // it is emptied after each cycle
	t := newThread(&Process{Observe: o.Observe}, Spec{Cycle: o.Cycle, Config: o.Config, Ring: ring}, o.Cycle.Rate)
	var lost int64
	c := newCallback(t, child.Loop)
	c.afterOpening = func() error { return reports.Encode(t.report(lost)) }
	c.afterClosing = c.afterOpening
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
		_, _ = io.Copy(io.Discard, orders)
		c.stop()
		time.Sleep(WorkPatience)
		t.AbandonWork()
	}()
	return nil
}

func (t *Thread) report(lost int64) report {
	r := report{Settings: t.settings, WorkSteps: t.WorkSteps(), Usage: t.usage, Lost: lost}
	if t.Changed() {
		r.Changed = true
		r.Before = t.check.Before
		r.After = t.check.After
		r.ChangedAt = t.check.At
	}
	return r
}
