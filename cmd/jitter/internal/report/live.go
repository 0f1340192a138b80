package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/jitter"
)

// A Live shows a run's figures in a terminal, redrawing them in place.
type Live struct {
	Out   io.Writer
	lines int
}

// Draw shows r, part of a run of the given length, on a screen of the given size.
func (l *Live) Draw(r *jitter.Result, total time.Duration, columns, height int) {
	var p Page
	rows := latencyRows(r)
	for i := range rows {
		rows[i] = rows[i][:len(rows[i])-1] // drift is known only at the end
	}
	elapsed := units.Exact(r.Duration.Duration().Truncate(time.Second))
	if total > 0 {
		done := min(int(30*float64(r.Duration)/float64(total)), 30)
		elapsed = fmt.Sprintf("%s%s %s of %s", strings.Repeat("█", done), strings.Repeat("░", 30-done), elapsed, units.Exact(total))
	}
	p.Line(elapsed + "; Ctrl-C ends with a report")
	p.Wrap("Got: ", "%s", obtained(r))
	p.Table(1, rows)

	// A line that wraps, or a screen that scrolls, could not be drawn over.
	lines := strings.Split(strings.TrimSuffix(p.String(), "\n"), "\n")
	if room := max(height-1, 2); len(lines) > room {
		lines = append(lines[:room-1], fmt.Sprintf("and %d more", len(lines)-room+1))
	}
	frame := l.home()
	for _, line := range lines {
		runes := []rune(line)
		frame += string(runes[:min(len(runes), columns-1)]) + "\x1b[K\n"
	}
	l.lines = len(lines)
	_, _ = io.WriteString(l.Out, frame+"\x1b[J") // the run goes on without its terminal
}

// Clear removes what Draw showed.
func (l *Live) Clear() {
	_, _ = io.WriteString(l.Out, strings.Repeat("\r\x1b[A\x1b[K", l.lines))
	l.lines = 0
}

func (l *Live) home() string {
	if l.lines == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA", l.lines)
}
