package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
)

// escape matches the terminal escape sequences that move the cursor, set the colour or the title, or clear the screen.
var escape = regexp.MustCompile(`\x1b(?:\[[0-9;?]*[A-Za-z]|\][^\a\x1b]*(?:\a|\x1b\\)|\([A-Z0-9]|[c=>78])`)

// paneBorder stands between the panes of tmux, and paneFiller fills the part of a window that has no pane.
const (
	paneBorder = "│"
	paneFiller = "·"
)

// readLines returns the text of file, without what a terminal or a log has added to the lines. Side-by-side tmux panes are
// returned one after the other. The lines of cyclictest -v, which may be millions, are counted in samples and left out of the
// text.
func readLines(file io.Reader, samples *sampleStream) ([]byte, error) {
	const bufferSize = 64 << 10 // bytes
	const maxPanes = 16
	lines := bufio.NewReaderSize(&newlineReader{from: file}, bufferSize)
	text := cleanText{panes: make([][]byte, maxPanes), samples: samples}
	var line []byte
	for number := 1; ; number++ {
		line = line[:0]
		err := bufio.ErrBufferFull
		for errors.Is(err, bufio.ErrBufferFull) {
			var piece []byte
			piece, err = lines.ReadSlice('\n')
			line = append(line, piece...)
		}
		if err != nil && err != io.EOF {
			return nil, err
		}
		if errLine := text.add(withoutControls(line)); errLine != nil {
			return nil, fmt.Errorf("line %d: %w", number, errLine)
		}
		if err == io.EOF {
			return text.source.withoutTags(joinPanes(text.panes)), nil
		}
	}
}

// A cleanText collects the lines of a file for readLines.
type cleanText struct {
	panes   [][]byte // the text of each tmux pane
	samples *sampleStream
	source  source
}

// add splits line at the pane borders, and appends each part to the text of its pane.
func (t *cleanText) add(line []byte) error {
	if isJSON(line) || !bytes.Contains(line, []byte(paneBorder)) {
		return t.addToPane(0, line)
	}
	for i, part := range bytes.SplitN(line, []byte(paneBorder), len(t.panes)) {
		part = slices.Concat(bytes.TrimRight(part, paneFiller+" \n"), []byte("\n"))
		if err := t.addToPane(i, part); err != nil {
			return err
		}
	}
	return nil
}

// addToPane appends line to the text of pane, without its log prefix. If line is a sample of cyclictest -v, it is counted in
// t.samples instead, and samplesMark takes its place.
func (t *cleanText) addToPane(pane int, line []byte) error {
	const mark = samplesMark + "\n"
	s, isSample, err := parseSample(line)
	switch {
	case err != nil:
		return err
	case !isSample:
		t.panes[pane] = append(t.panes[pane], withoutLogPrefix(line)...)
		return t.source.checkLine(line)
	case !bytes.HasSuffix(t.panes[pane], []byte(mark)):
		t.panes[pane] = append(t.panes[pane], mark...)
	}
	if err := t.source.check(s.prefix); err != nil {
		return err
	}
	return t.samples.count(s.thread, s.cycle, s.latency)
}

// joinPanes concatenates panes. It puts a shell prompt between them, since each pane holds a different program's output.
func joinPanes(panes [][]byte) []byte {
	text := panes[0]
	for _, pane := range panes[1:] {
		if len(bytes.TrimSpace(pane)) > 0 {
			text = append(append(text, "\n$\n"...), pane...)
		}
	}
	return text
}

// isJSON reports whether line starts like a line of JSON.
func isJSON(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 0 && (line[0] == '"' || line[0] == '{' || line[0] == '}')
}

// A newlineReader converts the line endings CR and CRLF to LF.
type newlineReader struct {
	from    io.Reader
	afterCR bool
}

func (r *newlineReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	kept := p[:0]
	for _, b := range p[:n] {
		switch {
		case b == '\r':
			kept = append(kept, '\n')
		case b != '\n' || !r.afterCR:
			kept = append(kept, b)
		}
		r.afterCR = b == '\r'
	}
	return len(kept), err
}

// withoutControls returns line without terminal escape sequences and no-break spaces.
func withoutControls(line []byte) []byte {
	// Web pages turn plain spaces into no-break spaces, so undo that. Lines with quotes are left alone, since a JSON string
	// may contain a no-break space on purpose.
	if !bytes.Contains(line, []byte(`"`)) && bytes.Contains(line, []byte("\u00a0")) {
		line = bytes.ReplaceAll(line, []byte("\u00a0"), []byte(" "))
	}
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = escape.ReplaceAll(line, nil)
	}
	return line
}
