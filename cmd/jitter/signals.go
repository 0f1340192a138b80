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

// exitLock keeps a signal from ending the process at a harmful time. It is read-locked while the machine's settings are changed, a
// load is running or a file is being written. Code that holds it must never block on a pipe or a terminal.
var exitLock sync.RWMutex

// exitLockReleases counts the releases of a read lock on exitLock.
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

// handleSignals returns a context that the first SIGINT, SIGTERM or SIGHUP cancels. A second such signal ends the process, even if
// it is blocked on output that nobody reads.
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
		// Exit only after a whole reportTimeout in which exitLock was not released. So the time for printing the report starts
		// when the last file has been written.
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
