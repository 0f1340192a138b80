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

// exitLock is held for reading while exiting would do harm: while the machine is altered, a load
// is running or a file is being written. Its holders never wait for a pipe or a terminal.
var exitLock sync.RWMutex

// exitLockReleases counts how often a reader has released exitLock.
var exitLockReleases atomic.Int64

// postponeExit keeps a second signal from ending the process until allow is called.
func postponeExit() (allow func()) {
	exitLock.RLock()
	return sync.OnceFunc(func() {
		exitLockReleases.Add(1)
		exitLock.RUnlock()
	})
}

// reportTimeout is how long the process may go on printing its report after a second signal. The delay is needed because one
// request to stop can arrive as two signals: timeout(1) signals both the process and its group.
const reportTimeout = time.Second

// handleSignals returns a context that the first signal ends. The second ends the
// process, even if nobody reads its output.
func handleSignals() context.Context {
	signal.Ignore(syscall.SIGPIPE) // a closed pipe must not prevent writing the files or restoring the machine
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // nohup ignores SIGHUP; keep it ignored
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		<-signals
		// The time for the report counts from when the last file was written.
		exitLock.Lock()
		for seen := int64(-1); seen != exitLockReleases.Load(); exitLock.Lock() {
			seen = exitLockReleases.Load()
			exitLock.Unlock()
			time.Sleep(reportTimeout)
		}
		os.Exit(exitError)
	}()
	return ctx
}
