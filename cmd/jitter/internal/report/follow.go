package report

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
)

// Screen returns the size of w, if it is a terminal that can be drawn on.
func Screen(w io.Writer) (columns, rows int, ok bool) {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, 0, false
	}
	columns, rows, err := term.GetSize(int(file.Fd()))
	if columns == 0 || rows == 0 { // a serial console does not say
		columns, rows = width, 24
	}
	return columns, rows, err == nil
}

// Follow shows the progress of a run of the given length, and returns when it has
// ended. It draws on out if that is a terminal, and otherwise writes a line to log now and then.
func Follow(run *jitter.Run, total time.Duration, out, log io.Writer, every time.Duration) {
	live := Live{Out: out}
	defer live.Clear()
	frames := time.NewTicker(250 * time.Millisecond)
	defer frames.Stop()
	for {
		columns, rows, ok := Screen(out)
		if !ok {
			break
		}
		live.Draw(run.Progress(), total, columns, rows)
		select {
		case <-frames.C:
		case <-run.Done():
			return
		}
	}
	defer Tell(log, every, func() string { return heartbeat(run.Progress(), total) })()
	<-run.Done()
}

func heartbeat(r *jitter.Result, total time.Duration) string {
	var worst jitter.Nanos
	var missed jitter.Count
	for _, t := range r.Threads {
		if missed += t.Missed; t.Cycles > 0 {
			worst = max(worst, t.Latency.Max)
		}
	}
	elapsed := units.Exact(r.Duration.Duration().Round(time.Second))
	if total > 0 {
		elapsed += " of " + units.Exact(total)
	}
	return fmt.Sprintf("%s: max %v, %v missed", elapsed, worst, missed)
}

// Tell reports progress until stop is called: on a terminal in one line that it
// rewrites each second, and elsewhere in a new line every so often.
func Tell(w io.Writer, every time.Duration, progress func() string) (stop func()) {
	format, erase := "jitter: %s\n", ""
	if _, _, ok := Screen(w); ok {
		format, erase, every = "jitter: %s\x1b[K\r", "\x1b[K", time.Second
	}
	ticks, quit, done := time.NewTicker(every), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		defer ticks.Stop()
		for {
			select {
			case <-ticks.C:
				_, _ = fmt.Fprintf(w, format, progress())
			case <-quit:
				_, _ = io.WriteString(w, erase)
				return
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}
