package report

import (
	"io"
	"os"
	"time"

	"golang.org/x/term"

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

// Follow shows the progress of a run of the given length on out, if that is a
// terminal, and returns when the run has ended.
func Follow(run *jitter.Run, total time.Duration, out io.Writer) {
	live := Live{Out: out}
	defer live.Clear()
	frames := time.NewTicker(250 * time.Millisecond)
	defer frames.Stop()
	for {
		columns, rows, ok := Screen(out)
		if !ok {
			<-run.Done()
			return
		}
		live.Draw(run.Progress(), total, columns, rows)
		select {
		case <-frames.C:
		case <-run.Done():
			return
		}
	}
}
