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
	// Loop is for setup to add tasks to. It is run for you.
	Loop *ticker.Loop
	// Args are those of the Config.
	Args []string
	// Files are duplicates of those of the Config. They are closed when the job ends.
	Files []*os.File

	link   link[In, Out]
	bells  bells
	timing *timing // nil without a Recorder

	mutex    sync.Mutex
	deferred []func() error
}

// Send queues v for [Process.Receive]. If the ring is full it returns false, and v counts in [Process.Dropped].
func (c *Child[In, Out]) Send(v Out) bool {
	if !c.link.out.push(&v) {
		c.link.dropped.Add(1)
		return false
	}
	c.bells.out.ring()
	return true
}

// Receive returns the oldest value from [Process.Send], or false if none is waiting.
func (c *Child[In, Out]) Receive() (v In, ok bool) {
	ok = c.link.in.pop(&v)
	if ok {
		c.bells.in.ring()
	}
	return v, ok
}

// Set replaces the value that [Process.Latest] returns.
func (c *Child[In, Out]) Set(v Out) { c.link.outSlot.set(&v) }

// Latest returns the newest value from [Process.Set] or [Job.StartWith], or false if there has been none.
func (c *Child[In, Out]) Latest() (v In, ok bool) { return c.link.inSlot.get() }

// Defer has f called when the job ends, for instance to leave a device in a safe state.
// Such calls are made last first, even after an error or a panic in setup or a callback,
// and when the parent dies, but not if the job's own process is killed.
// They may still Send. Their errors reach [Process.Wait].
func (c *Child[In, Out]) Defer(f func() error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.deferred = append(c.deferred, f)
}

// surroundings are what a job is given to run with, in a child or in this process.
type surroundings struct {
	loop   *ticker.Loop
	args   []string
	files  []*os.File
	memory *memory
	layout layout
	bells  bells

	deliver func(*record, ticker.Clock) // gives a call straight to the Recorder; nil in a child

	announce func(l label, name string) // tells the parent of a wrapper or a group
	prepared func()                     // called between setup and the loop
	started  func()                     // tells the parent that Start may return
}

// A report is how a job ended.
type report struct {
	err   error
	tasks []taskEnd
}

// run is the job's life. If ctx ends it, that is no error.
func (j *Job[In, Out]) run(ctx context.Context, s surroundings) (r report) {
	c := &Child[In, Out]{Loop: s.loop, Args: s.args, Files: s.files, link: newLink[In, Out](s.memory, s.layout), bells: s.bells}
	if s.layout.Calls.Len > 0 {
		c.timing = newTiming(c.link.calls, s)
	}
	r.err = guard(func() error { return j.serve(ctx, c, s) })
	if c.timing != nil {
		r.tasks = c.timing.end()
	}
	for f := c.nextDeferred(); f != nil; f = c.nextDeferred() {
		if err := guard(f); err != nil {
			r.err = errors.Join(r.err, err)
		}
	}
	closeAll(s.files)
	return r
}

func (j *Job[In, Out]) serve(ctx context.Context, c *Child[In, Out], s surroundings) error {
	if err := j.setup(c); err != nil {
		// A loop that has a task holds a SimClock still until it has run.
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		_ = s.loop.Run(cancelled)
		return err
	}
	s.prepared()
	_, real := kernelClock(s.loop.Clock)
	if real {
		// The loop makes this call first, and only if the kernel has granted its settings.
		_, err := s.loop.At(0, func(ticker.Tick) error {
			s.started()
			return nil
		})
		if err != nil {
			return err
		}
	} else {
		s.started()
	}
	err := s.loop.Run(ctx)
	if err == ctx.Err() { //nolint:errorlint // an error that wraps it says more, and is kept
		return nil
	}
	return err
}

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

// guard calls f, and turns a panic or runtime.Goexit into an error. f has a goroutine of its own.
func guard(f func() error) error {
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
