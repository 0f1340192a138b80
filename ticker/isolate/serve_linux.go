package isolate

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"

	"github.com/takt/takt/ticker"
)

// serveIfChild, in a job's process, runs the job and exits.
func serveIfChild() {
	if !isChild {
		return
	}
	if err := serveParent(); err != nil {
		fmt.Fprintln(os.Stderr, "isolate: the job has lost its parent:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// A parent is the child's way to talk to its parent.
type parent struct {
	mutex    sync.Mutex
	messages *gob.Encoder
}

func (p *parent) tell(m message) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.messages.Encode(m)
}

func serveParent() error {
	orders := gob.NewDecoder(os.NewFile(ordersFD, "orders"))
	var o order
	if err := orders.Decode(&o); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		for orders.Decode(new(order)) == nil {
			stop()
		}
		cutLifeline()
	}()
	go func() {
		<-lifeline.cut
		stop()
	}()
	signalled, ignore := signal.NotifyContext(ctx, endingSignals()...)
	defer ignore()
	surviveLostOutput()

	p := &parent{messages: gob.NewEncoder(os.NewFile(messagesFD, "messages"))}
	r := runOrder(signalled, o, p)
	last := message{Kind: jobEnded, Tasks: r.tasks, Err: copyError(r.err)}
	if signalled.Err() != nil && ctx.Err() == nil {
		last.Signal = context.Cause(signalled).Error()
	}
	if err := p.tell(last); err != nil {
		if errors.Is(err, syscall.EPIPE) {
			err = errors.New("the job has ended too")
		}
		return errors.Join(err, r.err) // nobody else is left to hear of the job's own error
	}
	return nil
}

// endingSignals returns the signals that end the job in order.
func endingSignals() []os.Signal {
	// A service manager signals every process of the service.
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	// SIGHUP comes when a terminal closes, and to a stopped child whose parent dies. Under nohup it stays ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

// surviveLostOutput keeps a write to standard output or standard error from ending or stopping the process.
func surviveLostOutput() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a write to a closed pipe then returns an error
	signal.Ignore(syscall.SIGTTOU)                          // to a terminal, the child is in the background
}

func runOrder(ctx context.Context, o order, p *parent) report {
	job, err := find(o.Job)
	if err != nil {
		return report{err: err}
	}
	shared, err := mapMemory(memoryFD, o.Layout.Size)
	if err != nil {
		return report{err: err}
	}
	if err := prepareProcess(o.Job); err != nil {
		return report{err: err}
	}
	s := surroundings{
		loop: &ticker.Loop{Spin: o.Spin, Thread: o.Thread, Clock: kernelClocks[o.Clock]},
		args: o.Args, memory: shared, layout: o.Layout,
		prepared: collectOnlyGarbage,
		// These fail only if the parent is gone, which ends the job.
		announce: func(l label, name string) { _ = p.tell(message{Kind: taskWrapped, Label: l, Name: name}) },
		started:  func() { _ = p.tell(message{Kind: jobStarted}) },
	}
	for i, name := range o.FileNames {
		s.files = append(s.files, os.NewFile(uintptr(firstFileFD+i), name))
	}
	return job.run(ctx, s)
}

// prepareProcess undoes the settings of the runtime that were meant for the parent.
func prepareProcess(name string) error {
	// One P is for the loop, and one for the rest. Setting the number also keeps the runtime from stopping the world to change it.
	const leastPs = 2
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), leastPs))
	collectAsUsual()
	_ = os.WriteFile("/proc/self/comm", []byte(name), 0) // for ps and top, which would show "exe"
	crash := os.NewFile(crashFD, "crash")
	defer crash.Close()
	return debug.SetCrashOutput(crash, debug.CrashOptions{})
}
