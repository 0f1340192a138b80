package isolate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/takt/takt/internal/jobs"
	"github.com/takt/takt/ticker"
)

// ErrEnded is the error of sending to a job that has ended.
var ErrEnded = errors.New("isolate: the job has ended")

// A Process is a job that has been started. Its methods may be called from any goroutine, also after the job has ended.
// Its shared memory is freed once the job has ended and all the values that the job sent have been received. If some are never
// received, the memory is freed when the Process is garbage collected.
type Process[In, Out any] struct {
	shared    endpoints[In, Out] // the parent's ends of the rings and slots
	notifiers notifiers
	pid       int

	ended chan struct{} // closed when the job can send no more
	done  chan struct{} // closed when err is set and the Recorder has had every record
	err   error         // the result of Wait

	finished     atomic.Bool // neither the job nor the Recorder needs the shared memory any more
	releaseMutex sync.Mutex  // guards memory and shared.dropped
	memory       *memory     // nil once it is freed
}

// hooks are the callbacks by which a job that is being launched reaches its Process.
type hooks struct {
	// attach gives the Process the shared memory. It is called before setup runs.
	attach func(*memory, layout)
	// announce tells the recordReceiver the name of a new wrapper or group.
	announce func(l label, name string)
	// deliver passes a record to the recordReceiver without using the ring. Only a job on a virtual clock calls it.
	deliver func(*record, ticker.Clock)
}

// An execution is a job that is under way, in a child or in this process.
type execution struct {
	pid       int
	memory    *memory
	notifiers notifiers
	started   chan struct{} // closed when Start may return
	outcome   chan outcome  // receives one value, when the job has ended
}

// An outcome says how an execution ended.
type outcome struct {
	jobResult
	died bool // the child process exited without sending its last message
}

// Start runs the job in a new process. It returns once setup has run and the loop's thread
// has its settings, or with an error if either step fails.
//
// When ctx ends, so does the job: its loop finishes the call that is under way, and
// the functions given to [Child.Defer] run. A process that has not ended 5 s later is killed.
// The same happens when this process dies.
func (j *Job[In, Out]) Start(ctx context.Context, c Config) (*Process[In, Out], error) {
	return j.start(ctx, c, nil)
}

// StartWith is [Job.Start] with an initial value, first. [Child.Latest] returns that value from the start, even during setup. So
// the job never runs without a set point.
func (j *Job[In, Out]) StartWith(ctx context.Context, c Config, first In) (*Process[In, Out], error) {
	return j.start(ctx, c, &first)
}

func (j *Job[In, Out]) start(ctx context.Context, c Config, first *In) (*Process[In, Out], error) {
	p := &Process[In, Out]{ended: make(chan struct{}), done: make(chan struct{})}
	attach := func(m *memory, l layout) {
		p.memory = m
		p.shared = newEndpoints[In, Out](m, l)
		if first != nil {
			p.shared.inSlot.set(first)
		}
	}
	receiver := newRecordReceiver(c.Recorder)
	e, err := j.launch(ctx, c, hooks{attach: attach, announce: receiver.announce, deliver: receiver.deliver})
	if err != nil {
		return nil, j.wrapError(err)
	}
	p.notifiers = e.notifiers
	p.pid = e.pid
	receiver.calls = p.shared.calls
	endJob := jobs.Begin(c.Recorder, j.name)
	var end outcome
	go func() {
		end = <-e.outcome
		p.err = ctx.Err()
		if end.err != nil {
			p.err = j.wrapError(end.err)
		}
		close(p.ended)
	}()
	go func() {
		defer close(p.done)
		if c.Recorder != nil {
			receiver.forward(p.notifiers.calls, p.ended)
			receiver.finish(end.tasks, end.died)
		}
		<-p.ended
		endJob()
		p.finished.Store(true)
		p.releaseIfDrained()
	}()
	select {
	case <-e.started:
	case <-p.done:
	}
	if !isClosed(e.started) && p.err != nil {
		p.release()
		return nil, p.err
	}
	return p, nil
}

func (j *Job[In, Out]) wrapError(err error) error {
	return fmt.Errorf("isolate: job %q: %w", j.name, err)
}

// launch starts the job: in a child process if c and the platform allow that, and otherwise in this one.
func (j *Job[In, Out]) launch(ctx context.Context, c Config, h hooks) (*execution, error) {
	if err := errors.Join(j.validate(c), ctx.Err()); err != nil {
		return nil, err
	}
	clock, onKernelClock := kernelClock(c.Clock)
	if onKernelClock && !mainCalled.Load() {
		return nil, errNoMain
	}
	l, err := newLayout[In, Out](c)
	if err != nil {
		return nil, err
	}
	files, err := duplicateAll(c.Files)
	if err != nil {
		return nil, err
	}
	if !onKernelClock || !canSpawn {
		return j.runInProcess(ctx, c, l, files, h), nil
	}
	defer closeAll(files)
	return spawn(ctx, request{Job: j.name, Spin: c.Spin, Thread: c.Thread, Clock: clock, Args: c.Args, Layout: l}, files, h)
}

// runInProcess runs the job in this process.
func (j *Job[In, Out]) runInProcess(ctx context.Context, c Config, l layout, files []*os.File, h hooks) *execution {
	e := &execution{
		pid: os.Getpid(), memory: newLocalMemory(l.Size), notifiers: newNotifiers(),
		started: make(chan struct{}), outcome: make(chan outcome, 1),
	}
	h.attach(e.memory, l)
	env := jobEnv{
		loop: &ticker.Loop{Spin: c.Spin, Thread: c.Thread, Clock: c.Clock},
		args: append([]string(nil), c.Args...), files: files, memory: e.memory, layout: l, notifiers: e.notifiers,
		announce: h.announce, deliver: h.deliver, prepared: func() {}, started: func() { close(e.started) },
	}
	go func() { e.outcome <- outcome{jobResult: j.run(ctx, env)} }()
	return e
}

// Send queues v for [Child.Receive]. While the ring is full it waits, until ctx ends.
// It returns [ErrEnded] once the job has ended.
func (p *Process[In, Out]) Send(ctx context.Context, v In) error {
	if p.notifiers.in.await(ctx, p.ended, func() bool { return !isClosed(p.ended) && p.shared.in.push(&v) }) {
		return nil
	}
	if isClosed(p.ended) {
		return ErrEnded
	}
	return ctx.Err()
}

// Receive returns the oldest value from [Child.Send], and waits for one until ctx ends.
// After the job's last value it returns io.EOF, however the job ended. [Process.Wait] returns the reason for the end.
//
// The job does not wake its parent, so a Receive that waits checks the ring about every
// millisecond, and every 5 ms once the job has been quiet for a while.
func (p *Process[In, Out]) Receive(ctx context.Context) (v Out, err error) {
	defer p.releaseIfDrained()
	pop := func() bool { return p.shared.out.pop(&v) }
	if p.notifiers.out.await(ctx, p.ended, pop) {
		return v, nil
	}
	if !isClosed(p.ended) {
		return v, ctx.Err()
	}
	if pop() { // ctx and the job ended together
		return v, nil
	}
	return v, io.EOF
}

// Set replaces the value that [Child.Latest] returns. It never waits.
func (p *Process[In, Out]) Set(v In) { p.shared.inSlot.set(&v) }

// Latest returns the newest value from [Child.Set], or false if there has been none. It never waits.
// After the job has ended it returns the last one.
func (p *Process[In, Out]) Latest() (v Out, ok bool) { return p.shared.outSlot.get() }

// Dropped returns how many values [Child.Send] has refused because the ring was full.
func (p *Process[In, Out]) Dropped() int64 {
	p.releaseMutex.Lock()
	defer p.releaseMutex.Unlock()
	return int64(p.shared.dropped.Load())
}

// PID returns the ID of the process in which the job runs.
func (p *Process[In, Out]) PID() int { return p.pid }

// Wait waits for the job to end. If the job failed, Wait returns its error, its panic or the cause of its process's death.
// Otherwise it returns the error of Start's context, or nil if the job ended with [ticker.Stop]. The values that the job
// sent can still be received.
//
// An error from a child process is a copy. Under errors.Is, the copy matches any error that has the same type and text as an error
// that the original wrapped.
func (p *Process[In, Out]) Wait() error {
	<-p.done
	return p.err
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
