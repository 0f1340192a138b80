package main

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// unfinished is held for reading while exiting would do harm: while the machine is altered, a load
// is running or a file is being written. Its holders never wait for a pipe or a terminal.
var unfinished sync.RWMutex

// postponeExit keeps a second signal from ending the process until allow is called.
func postponeExit() (allow func()) {
	unfinished.RLock()
	return sync.OnceFunc(unfinished.RUnlock)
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
		unfinished.Lock()
		unfinished.Unlock() //nolint:staticcheck // this only waits for the holders
		time.Sleep(reportTime)
		unfinished.Lock()
		os.Exit(exitError)
	}()
	return ctx
}
