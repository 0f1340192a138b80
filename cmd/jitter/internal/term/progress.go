package term

import (
	"fmt"
	"io"
	"time"
)

// frameInterval is the time between redraws of the live view. It is short enough to look live, and long enough to cost the measured
// machine little.
const frameInterval = 250 * time.Millisecond

// A Progress holds what [Progress.Follow] needs to show a running job.
type Progress struct {
	Frame func() string   // returns the job's state as lines for a terminal
	Line  func() string   // returns the job's state as one line for a log
	Done  <-chan struct{} // closed when the job has ended

	Notices <-chan string // messages to print once, which the next frame must not erase
}

// Follow shows the job's progress, and returns when the job has ended. It draws frames on out if that is a
// terminal, and otherwise writes a line to log once per interval. Each notice goes to log at once.
func (p Progress) Follow(out, log io.Writer, interval time.Duration) {
	for {
		notice, ok := p.show(out, log, interval)
		if !ok {
			break
		}
		printNotice(log, notice)
	}
	for len(p.Notices) > 0 {
		printNotice(log, <-p.Notices)
	}
}

func printNotice(log io.Writer, notice string) { _, _ = fmt.Fprintln(log, "jitter:", Plain(notice)) }

// show shows the progress until a notice arrives, and returns that notice. If the job ends first, ok is false. show erases its live
// view before it returns.
func (p Progress) show(out, log io.Writer, interval time.Duration) (notice string, ok bool) {
	live := Live{Out: out}
	defer live.Clear()
	frames := time.NewTicker(frameInterval)
	defer frames.Stop()
	for {
		columns, rows, ok := Screen(out)
		if !ok {
			break
		}
		live.Draw(p.Frame(), columns, rows)
		select {
		case <-frames.C:
		case notice = <-p.Notices:
			return notice, true
		case <-p.Done:
			return "", false
		}
	}
	stop := ReportProgress(log, interval, p.Line)
	defer stop()
	select {
	case notice = <-p.Notices:
		return notice, true
	case <-p.Done:
		return "", false
	}
}

// ReportProgress writes the result of progress to w until stop is called. On a terminal it rewrites one line
// each second. Elsewhere it writes a new line once per interval.
func ReportProgress(w io.Writer, interval time.Duration, progress func() string) (stop func()) {
	lineEnd := "\n"
	erase := ""
	if _, _, ok := Screen(w); ok {
		lineEnd = eraseRestOfLine + "\r"
		erase = eraseRestOfLine
		interval = time.Second
	}
	ticks := time.NewTicker(interval)
	quit := make(chan struct{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer ticks.Stop()
		for {
			select {
			case <-ticks.C:
				_, _ = fmt.Fprintf(w, "jitter: %s%s", progress(), lineEnd)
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
