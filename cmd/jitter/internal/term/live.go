package term

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// ANSI escape sequences.
const (
	eraseRestOfLine   = "\x1b[K"
	eraseRestOfScreen = "\x1b[J"
	upOneLine         = "\x1b[A"
	upLines           = "\x1b[%dA"
)

// Screen returns the size of the terminal w. ok is false if w is not a terminal that can be redrawn.
func Screen(w io.Writer) (columns, rows int, ok bool) {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, 0, false
	}
	columns, rows, err := term.GetSize(int(file.Fd()))
	if columns == 0 || rows == 0 {
		// A serial console reports no size, so assume a VT100's.
		return 80, 24, err == nil
	}
	return columns, rows, err == nil
}

// A Live shows text in a terminal, and redraws it in place.
// It ignores write errors, as a run goes on without its terminal.
type Live struct {
	Out   io.Writer
	lines int // the number of lines that the last Draw left on the screen
}

// Draw replaces the previously drawn text with text. It cuts text to the screen's size, columns by rows, because lines that have
// wrapped or scrolled cannot be drawn over.
func (l *Live) Draw(text string, columns, rows int) {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	maxLines := max(rows-1, 2) // the cursor takes a row
	if len(lines) > maxLines {
		shown := maxLines - 1
		lines = append(lines[:shown], fmt.Sprintf("and %d more", len(lines)-shown))
	}
	var frame strings.Builder
	if l.lines > 0 {
		fmt.Fprintf(&frame, "\r"+upLines, l.lines)
	}
	for _, line := range lines {
		runes := []rune(line)
		frame.WriteString(string(runes[:min(len(runes), columns-1)]) + eraseRestOfLine + "\n")
	}
	l.lines = len(lines)
	_, _ = io.WriteString(l.Out, frame.String()+eraseRestOfScreen)
}

// Clear removes what Draw showed.
func (l *Live) Clear() {
	_, _ = io.WriteString(l.Out, strings.Repeat("\r"+upOneLine+eraseRestOfLine, l.lines))
	l.lines = 0
}
