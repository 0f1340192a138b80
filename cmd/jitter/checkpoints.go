package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/takt/takt/jitter"
)

// A noticeQueue carries messages about a run to its progress display. It is buffered, as the display may block on a slow terminal
// or pipe.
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

// writeCheckpoints writes checkpoints until done is closed. A checkpoint is the result so far, which snapshot returns, written to
// the JSON and metrics files every checkpointEvery. Files that cannot be replaced atomically are skipped. A failure does not stop
// the run, and the next checkpoint tries again. writeCheckpoints sends a notice when writing a file begins to fail, and when it
// works again.
func (o *outputs) writeCheckpoints(done <-chan struct{}, notices noticeQueue, snapshot func() *jitter.Result) {
	names := o.checkpointFormats(notices)
	if len(names) == 0 {
		return
	}
	failures := map[string]string{} // the last error that was reported for each format; "" while writing works
	save := func(format string, r *jitter.Result) {
		failure := ""
		notice := fmt.Sprintf("--%s: checkpoints are written again", format)
		if err := o.saveCheckpoint(format, r); err != nil {
			failure = err.Error()
			notice = fmt.Sprintf("--%s: %v; the run goes on, and tries again every %v", format, err, checkpointEvery)
		}
		if failure != failures[format] && notices.trySend(notice) {
			failures[format] = failure
		}
	}
	// Replace an earlier run's metrics at once, as they would pass for this run's. An earlier run's JSON is still useful.
	if slices.Contains(names, "metrics") {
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
		for _, format := range names {
			save(format, r)
		}
	}
}

func (o *outputs) saveCheckpoint(format string, r *jitter.Result) error {
	err := o.files[format].Write(o.resultRenderers(r)[format])
	if err == nil && format == "metrics" {
		o.metrics.Published(r)
	}
	return err
}

// checkpointFormats returns the names of the formats whose files get checkpoints. It sends a notice for a regular file that cannot
// be replaced atomically.
func (o *outputs) checkpointFormats(notices noticeQueue) (names []string) {
	for _, format := range []string{"json", "metrics"} {
		file := o.files[format]
		switch {
		case file == nil || file.IsStream():
		case file.Replaceable():
			names = append(names, format)
		default:
			notices.trySend(fmt.Sprintf("--%s gets no checkpoints, as its directory cannot be written; the file is written at the end", format))
		}
	}
	return names
}
