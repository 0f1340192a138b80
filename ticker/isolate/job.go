package isolate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A Config says how to run a job. The zero value needs no privilege.
type Config struct {
	// Spin is the loop's [ticker.Loop.Spin].
	Spin time.Duration
	// Thread holds the settings of the loop's thread. Thread.Exclusive, which a priority implies, keeps the other threads of both
	// processes off the loop's CPU until the job ends.
	Thread rt.Config
	// Clock is the loop's [ticker.Loop.Clock]. On any clock but the kernel's, the job runs in this process.
	Clock ticker.Clock
	// Args become [Child.Args].
	Args []string
	// Files are duplicated into [Child.Files]. The caller may close them once Start has returned.
	Files []*os.File
	// Capacity is how many values each of the two rings holds, from Send until Receive. The default is 32,768, which lasts over a
	// second at 20 kHz, or as many as fit in 64 MiB if that is fewer. A ring may take up to 512 MiB.
	Capacity int
	// Recorder, if set, receives the timing of every call of a callback that the job wrapped with [Child.Wrap] or [Group.Wrap].
	// If it falls so far behind that its ring is full, further calls are only counted, in [Call.Lost].
	Recorder Recorder
}

// A Job is work that can be started in a process of its own, any number of times.
// It receives values of type In, and sends values of type Out.
type Job[In, Out any] struct {
	name  string
	setup func(*Child[In, Out]) error
}

// A runner is a Job without its type parameters.
type runner interface {
	run(ctx context.Context, s jobEnv) jobResult
}

var (
	mainCalled atomic.Bool
	registry   struct {
		sync.Mutex
		byName map[string][]runner
	}
)

var errNoMain = errors.New("isolate.Main was not called: call it first in main, or in TestMain")

// Main must be called first in main, or in TestMain. In a job's process it runs the
// job and exits. Elsewhere it returns at once.
func Main() {
	serveIfChild()
	mainCalled.Store(true)
}

// Define returns a new job called name. Call it at package level, so that the job is defined in the child process too.
//
// setup runs in the child. It adds tasks to [Child.Loop], which runs once setup has
// returned nil. In and Out may hold no pointers, and so no strings, slices, maps,
// interfaces or time.Time. Start returns an error for a mistake in the definition.
func Define[In, Out any](name string, setup func(*Child[In, Out]) error) *Job[In, Out] {
	j := &Job[In, Out]{name, setup}
	registry.Lock()
	defer registry.Unlock()
	if registry.byName == nil {
		registry.byName = map[string][]runner{}
	}
	registry.byName[name] = append(registry.byName[name], j)
	return j
}

// find returns the job called name, or an error unless there is exactly one.
func find(name string) (runner, error) {
	registry.Lock()
	defer registry.Unlock()
	jobs := registry.byName[name]
	switch len(jobs) {
	case 0:
		return nil, errors.New("it is not defined when isolate.Main runs: call Define at package level")
	case 1:
		return jobs[0], nil
	}
	return nil, fmt.Errorf("%d jobs have this name: give each its own", len(jobs))
}

func (j *Job[In, Out]) validate(c Config) error {
	if _, err := find(j.name); err != nil {
		return err
	}
	if j.setup == nil {
		return errors.New("its setup function is nil")
	}
	for i, f := range c.Files {
		if f == nil {
			return fmt.Errorf("file %d is nil", i)
		}
	}
	return errors.Join(checkNoPointers(reflect.TypeFor[In](), "In"), checkNoPointers(reflect.TypeFor[Out](), "Out"), c.Thread.Validate())
}

// checkNoPointers returns an error for the first part of t that holds a pointer. path names t in that error.
func checkNoPointers(t reflect.Type, path string) error {
	switch t.Kind() {
	case reflect.Array:
		return checkNoPointers(t.Elem(), path+"[i]")
	case reflect.Struct:
		for field := range t.Fields() {
			if err := checkNoPointers(field.Type, path+"."+field.Name); err != nil {
				return err
			}
		}
	case reflect.Pointer, reflect.UnsafePointer, reflect.String, reflect.Slice, reflect.Map, reflect.Chan, reflect.Func, reflect.Interface:
		return fmt.Errorf("%s, of type %v, holds a pointer, which cannot pass between processes: use numbers, arrays and structs", path, t)
	}
	return nil
}

// kernelClock returns the kernel's clock on which a loop with Clock c would run. ok is false for a virtual clock.
func kernelClock(c ticker.Clock) (clock rt.Clock, ok bool) {
	if c == nil {
		// Only a loop knows its default, which is virtual in a testing/synctest bubble.
		h, _ := new(ticker.Loop).At(0, func(ticker.Tick) error { return nil })
		c = h.Clock()
	}
	for clock, known := range kernelClocks {
		if c == known {
			return clock, true
		}
	}
	return 0, false
}

var kernelClocks = map[rt.Clock]ticker.Clock{
	rt.Monotonic: ticker.Monotonic, rt.Boot: ticker.Boot, rt.Realtime: ticker.Realtime, rt.TAI: ticker.TAI,
}
