package main

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// unfinished is held for reading while exiting would do harm: while the machine is altered, a load
// is running or a file is being written. Its holders never wait for a pipe or a terminal.
var unfinished sync.RWMutex

// finished counts the holders of unfinished that have let go.
var finished atomic.Int64

// postponeExit keeps a second signal from ending the process until allow is called.
func postponeExit() (allow func()) {
	unfinished.RLock()
	return sync.OnceFunc(func() {
		finished.Add(1)
		unfinished.RUnlock()
	})
}

// reportTime is how long a second signal leaves for the report. One request can arrive
// twice: timeout(1) signals both the process and its group.
const reportTime = time.Second

// handleSignals returns a context that the first signal ends. The second ends the
// process, even if nobody reads its output.
func handleSignals() context.Context {
	signal.Ignore(syscall.SIGPIPE) // a closed pipe must not cost the files, or the undoing
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		<-signals
		// The time for the report counts from when the last file was written.
		unfinished.Lock()
		for seen := int64(-1); seen != finished.Load(); unfinished.Lock() {
			seen = finished.Load()
			unfinished.Unlock()
			time.Sleep(reportTime)
		}
		os.Exit(exitError)
	}()
	return ctx
}
