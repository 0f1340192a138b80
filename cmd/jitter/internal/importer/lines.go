package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
)

const timeOfDay = `\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?:?`

var (
	// escape matches what moves a terminal's cursor or sets its colour.
	escape = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

	// logPrefix matches what a log or a mail puts before each line.
	logPrefix = regexp.MustCompile(`^[ \t]*(?:(?:` +
		`>+` + // a quotation
		`|\[[^\]"]*\d[:.]\d[^\]"]*\]:?` + // a time in brackets, as from dmesg or Jenkins
		`|\d{10}\.\d+` + // seconds since 1970
		`|[A-Z][a-z]{2} +\d+ ` + timeOfDay + ` \S+ [\w.-]+:` + // syslog's date, host and program
		`|(?:\d{4}[-/]?\d\d[-/]?\d\d[T _]|(?:\w{3} )?[A-Z][a-z]{2} +\d+ )?` + timeOfDay + // any other date
		`(?: \S+ [\w.-]+\[\d+\]:| std(?:out|err) F| INFO:?| \|)?` + // and the source of the line
		`)(?:[ \t\n]|$))+`)
)

// readLines returns a file's text, without what a terminal or a log has added to its
// lines. The samples of cyclictest -v, which may be millions, go to samples instead.
func readLines(file io.Reader, samples *stream) ([]byte, error) {
	const bufferSize = 64 << 10 // bytes
	lines := bufio.NewReaderSize(&newlineReader{from: file}, bufferSize)
	var text []byte
	for number := 1; ; number++ {
		start := len(text)
		err := bufio.ErrBufferFull
		for errors.Is(err, bufio.ErrBufferFull) {
			var piece []byte
			piece, err = lines.ReadSlice('\n')
			text = append(text, piece...)
		}
		if err != nil && err != io.EOF {
			return nil, err
		}
		isSample, errSample := samples.add(text[start:])
		switch {
		case errSample != nil:
			return nil, fmt.Errorf("line %d: %w", number, errSample)
		case isSample:
			text = text[:start]
		default:
			text = append(text[:start], undecorated(text[start:])...)
		}
		if err == io.EOF {
			return text, nil
		}
	}
}

// A newlineReader ends each line with LF, whether it had CR, LF or both.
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

func undecorated(line []byte) []byte {
	// Web pages make no-break spaces of plain ones. In JSON's quotes they are the user's own.
	if !bytes.Contains(line, []byte(`"`)) && bytes.Contains(line, []byte("\u00a0")) {
		line = bytes.ReplaceAll(line, []byte("\u00a0"), []byte(" "))
	}
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = escape.ReplaceAll(line, nil)
	}
	const longestPrefix = 200 // bytes
	head := line[:min(len(line), longestPrefix)]
	// This spares the lines of JSON and of histograms the slower search.
	if bytes.HasPrefix(bytes.TrimSpace(head), []byte(`"`)) || !bytes.ContainsAny(head, ":.>") {
		return line
	}
	prefix := logPrefix.Find(head)
	return line[len(bytes.TrimRight(prefix, "\n")):]
}
