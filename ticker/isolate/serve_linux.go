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

// serveIfChild runs the job and exits, if this process was started to run a job. Otherwise it returns at once.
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

// A parentConn sends the child's messages to its parent.
type parentConn struct {
	mutex    sync.Mutex
	messages *gob.Encoder
}

func (p *parentConn) send(m message) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.messages.Encode(m)
}

// serveParent reads the parent's request, runs that job, and sends the result back. It returns an error only if it cannot read the
// request or send the result.
func serveParent() error {
	requests := gob.NewDecoder(os.NewFile(requestsFD, "orders"))
	var req request
	if err := requests.Decode(&req); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		for requests.Decode(new(request)) == nil {
			stop()
		}
		onParentGone()
	}()
	go func() {
		<-parentMonitor.gone
		stop()
	}()
	signalled, stopNotify := signal.NotifyContext(ctx, stopSignals()...)
	defer stopNotify()
	ignoreOutputSignals()

	p := &parentConn{messages: gob.NewEncoder(os.NewFile(messagesFD, "messages"))}
	r := runRequest(signalled, req, p)
	last := message{Kind: jobEnded, Tasks: r.tasks, Err: copyError(r.err)}
	if signalled.Err() != nil && ctx.Err() == nil {
		last.Signal = context.Cause(signalled).Error()
	}
	if err := p.send(last); err != nil {
		if errors.Is(err, syscall.EPIPE) {
			err = errors.New("the job has ended too")
		}
		return errors.Join(err, r.err) // the parent can no longer report the job's own error
	}
	return nil
}

// stopSignals returns the signals that end the job cleanly.
func stopSignals() []os.Signal {
	// A service manager signals every process of the service.
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	// The kernel sends SIGHUP when a terminal closes, and also to a stopped child whose parent dies. Under nohup it stays ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

// ignoreOutputSignals keeps a write to standard output or standard error from ending or stopping the process.
func ignoreOutputSignals() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a write to a closed pipe then returns an error
	signal.Ignore(syscall.SIGTTOU)                          // the child's process group is a background group of the terminal
}

// runRequest maps the shared memory, and runs the job that req names until it ends or ctx does. It sends its messages through p.
func runRequest(ctx context.Context, req request, p *parentConn) jobResult {
	job, err := find(req.Job)
	if err != nil {
		return jobResult{err: err}
	}
	shared, err := mapMemory(memoryFD, req.Layout.Size)
	if err != nil {
		return jobResult{err: err}
	}
	if err := prepareProcess(req.Job); err != nil {
		return jobResult{err: err}
	}
	env := jobEnv{
		loop: &ticker.Loop{Spin: req.Spin, Thread: req.Thread, Clock: kernelClocks[req.Clock]},
		args: req.Args, memory: shared, layout: req.Layout,
		prepared: paceGCByMemoryLimit,
		// These fail only if the parent is gone, which ends the job.
		announce: func(l label, name string) { _ = p.send(message{Kind: taskWrapped, Label: l, Name: name}) },
		started:  func() { _ = p.send(message{Kind: jobStarted}) },
	}
	for i, name := range req.FileNames {
		env.files = append(env.files, os.NewFile(uintptr(firstFileFD+i), name))
	}
	return job.run(ctx, env)
}

// prepareProcess undoes the runtime settings that were meant for the parent. It also gives the process the job's name, and sends
// the runtime's crash output to the parent.
func prepareProcess(name string) error {
	// One P is for the loop, and one for the rest. Setting the number also keeps the runtime from stopping the world to change it.
	const minPs = 2
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), minPs))
	resetGC()
	_ = os.WriteFile("/proc/self/comm", []byte(name), 0) // for ps and top, which would show "exe"
	crash := os.NewFile(crashFD, "crash")
	defer crash.Close()
	return debug.SetCrashOutput(crash, debug.CrashOptions{})
}
