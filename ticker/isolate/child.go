package isolate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"

	"github.com/takt/takt/ticker"
)

// A Child is the job's side of a [Process]. Its methods may be called from any goroutine.
// Send, Receive, Set and Latest never wait for the parent, allocate or make a system call.
type Child[In, Out any] struct {
	// Loop is the job's loop, to which setup adds tasks. It starts once setup has returned.
	Loop *ticker.Loop
	// Args are the job's [Config.Args].
	Args []string
	// Files are duplicates of [Config.Files]. They are closed when the job ends.
	Files []*os.File

	shared    endpoints[In, Out] // the job's ends of the rings and slots
	notifiers notifiers
	sender    *recordSender // nil without a Recorder

	mutex    sync.Mutex // guards deferred
	deferred []func() error
}

// Send queues v for [Process.Receive]. If the ring is full it returns false, and v counts in [Process.Dropped].
func (c *Child[In, Out]) Send(v Out) bool {
	if !c.shared.out.push(&v) {
		c.shared.dropped.Add(1)
		return false
	}
	c.notifiers.out.notify()
	return true
}

// Receive returns the oldest value from [Process.Send], or false if none is waiting.
func (c *Child[In, Out]) Receive() (v In, ok bool) {
	ok = c.shared.in.pop(&v)
	if ok {
		c.notifiers.in.notify()
	}
	return v, ok
}

// Set replaces the value that [Process.Latest] returns.
func (c *Child[In, Out]) Set(v Out) { c.shared.outSlot.set(&v) }

// Latest returns the newest value from [Process.Set] or [Job.StartWith], or false if there has been none.
func (c *Child[In, Out]) Latest() (v In, ok bool) { return c.shared.inSlot.get() }

// Defer registers f to be called when the job ends, for instance to leave a device in a safe state. Deferred functions run in
// reverse order. They run even after an error or a panic in setup or a callback, and when the parent dies, but not if the job's
// own process is killed. They may still call Send. [Process.Wait] returns their errors.
func (c *Child[In, Out]) Defer(f func() error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.deferred = append(c.deferred, f)
}

// A jobEnv is what a job needs to run, in a child or in this process.
type jobEnv struct {
	loop      *ticker.Loop
	args      []string
	files     []*os.File
	memory    *memory
	layout    layout
	notifiers notifiers

	deliver func(*record, ticker.Clock) // passes a record to the Recorder without using the ring; nil in a child process

	announce func(l label, name string) // tells the parent the name of a new wrapper or group: see recordSender
	prepared func()                     // called between setup and the loop
	started  func()                     // tells the parent that Start may return
}

// A jobResult says how a job ended.
type jobResult struct {
	err   error     // the errors of setup, the loop and the deferred functions; nil after a clean end
	tasks []taskEnd // the final state of the recorded tasks and groups; nil without a Recorder
}

// run runs the job's setup, its loop and its deferred functions. The end of ctx stops the job without an error.
func (j *Job[In, Out]) run(ctx context.Context, env jobEnv) (r jobResult) {
	c := &Child[In, Out]{
		Loop: env.loop, Args: env.args, Files: env.files,
		shared: newEndpoints[In, Out](env.memory, env.layout), notifiers: env.notifiers,
	}
	if env.layout.Calls.Len > 0 {
		c.sender = newRecordSender(c.shared.calls, env)
	}
	r.err = catchPanic(func() error { return j.serve(ctx, c, env) })
	if c.sender != nil {
		r.tasks = c.sender.end()
	}
	for f := c.nextDeferred(); f != nil; f = c.nextDeferred() {
		if err := catchPanic(f); err != nil {
			r.err = errors.Join(r.err, err)
		}
	}
	closeAll(env.files)
	return r
}

// serve runs the job's setup and then its loop. It returns nil if the loop ended because ctx did.
func (j *Job[In, Out]) serve(ctx context.Context, c *Child[In, Out], env jobEnv) error {
	if err := j.setup(c); err != nil {
		// Run the loop for a moment to end it: a loop that has a task and has not run keeps a SimClock from advancing.
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		_ = env.loop.Run(cancelled)
		return err
	}
	env.prepared()
	_, onKernelClock := kernelClock(env.loop.Clock)
	if onKernelClock {
		// The loop makes this call first, and only if the kernel has granted its settings.
		_, err := env.loop.At(0, func(ticker.Tick) error {
			env.started()
			return nil
		})
		if err != nil {
			return err
		}
	} else {
		env.started()
	}
	err := env.loop.Run(ctx)
	if err == ctx.Err() { //nolint:errorlint // an error that wraps it says more, and is kept
		return nil
	}
	return err
}

// nextDeferred removes and returns the newest deferred function, or nil if none is left.
func (c *Child[In, Out]) nextDeferred() func() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	last := len(c.deferred) - 1
	if last < 0 {
		return nil
	}
	f := c.deferred[last]
	c.deferred = c.deferred[:last]
	return f
}

// catchPanic calls f, and turns a panic or runtime.Goexit into an error. f runs on a goroutine of its own.
func catchPanic(f func() error) error {
	result := make(chan error)
	go func() {
		err := errors.New("the job called runtime.Goexit")
		defer func() {
			cause := recover()
			if cause != nil {
				err = fmt.Errorf("panic: %v\n\n%s", cause, debug.Stack())
			}
			result <- err
		}()
		err = f()
	}()
	return <-result
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close() // the job may have closed it
	}
}
