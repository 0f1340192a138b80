package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/takt/takt/jitter"
)

// A noticeQueue carries messages about a run to its progress display. It is buffered, as the display may block on its reader.
type noticeQueue chan string

func newNoticeQueue() noticeQueue { return make(noticeQueue, 16) }

// trySend queues text without blocking. It reports whether the queue had room.
func (n noticeQueue) trySend(text string) bool {
	select {
	case n <- text:
		return true
	default:
		return false
	}
}

// writeCheckpoints periodically writes the result of snapshot to the JSON and metrics files, until done is closed. It skips files
// that cannot be replaced atomically. It sends a notice when writing a file begins to fail, and when it works again. A failure
// does not stop the run, and the next checkpoint tries again.
func (o *outputs) writeCheckpoints(done <-chan struct{}, notices noticeQueue, snapshot func() *jitter.Result) {
	kinds := o.checkpointKinds(notices)
	if len(kinds) == 0 {
		return
	}
	failures := map[string]string{} // the last error that was reported, for each kind that is failing
	save := func(kind string, r *jitter.Result) {
		failure := ""
		notice := fmt.Sprintf("--%s: checkpoints are written again", kind)
		if err := o.saveCheckpoint(kind, r); err != nil {
			failure = err.Error()
			notice = fmt.Sprintf("--%s: %v; the run goes on, and tries again every %v", kind, err, checkpointEvery)
		}
		if failure != failures[kind] && notices.trySend(notice) {
			failures[kind] = failure
		}
	}
	if slices.Contains(kinds, "metrics") { // replace an earlier run's metrics at once, as they mislead; its JSON is still useful
		save("metrics", snapshot())
	}
	every := time.NewTicker(checkpointEvery)
	defer every.Stop()
	for {
		select {
		case <-done:
			return
		case <-every.C:
		}
		r := snapshot()
		for _, kind := range kinds {
			save(kind, r)
		}
	}
}

func (o *outputs) saveCheckpoint(kind string, r *jitter.Result) error {
	err := o.files[kind].Write(o.resultRenderers(r)[kind])
	if err == nil && kind == "metrics" {
		o.metrics.Published(r)
	}
	return err
}

// checkpointKinds returns the kinds of file that get checkpoints. It sends a notice for a regular file that cannot be replaced.
func (o *outputs) checkpointKinds(notices noticeQueue) (kinds []string) {
	for _, kind := range []string{"json", "metrics"} {
		file := o.files[kind]
		switch {
		case file == nil || file.IsStream():
		case file.Replaceable():
			kinds = append(kinds, kind)
		default:
			notices.trySend(fmt.Sprintf("--%s gets no checkpoints, as its directory cannot be written; the file is written at the end", kind))
		}
	}
	return kinds
}
