// Package importer opens the files that users give to report and compare. It finds a
// result among other text, and converts cyclictest's histograms and JSON to results.
package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/takt/takt/cmd/jitter/internal/files"
	"github.com/takt/takt/jitter"
)

// maxMegabytes is far above the result of a week on a thousand CPUs.
const maxMegabytes = 256

var (
	errForeign = errors.New("this is neither a result of jitter --json, nor cyclictest's histogram or JSON")
	errSeveral = errors.New("it holds more than one result; put each in a file of its own")
)

// Load reads the named file. unit is that of a cyclictest histogram, or 0. Errors name the file.
func Load(name string, unit jitter.Nanos) (*jitter.Result, error) {
	text, err := files.Read(name, maxMegabytes)
	if err != nil {
		return nil, err
	}
	r, err := Parse(text, unit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

// Parse reads a result, which may have other lines around it.
func Parse(text []byte, unit jitter.Nanos) (r *jitter.Result, err error) {
	object := firstObject(text)
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("the file is empty")
	case bytes.Count(object, []byte(`"file_version":`)) > 1:
		return nil, errSeveral
	case isCyclictestJSON(object):
		r, err = readCyclictestJSON(object)
	case isHistogram(text) && !hasThreadsKey(object):
		return readHistogram(text, unit)
	case object != nil:
		r, err = readOwn(object)
	case bytes.Contains(text, []byte(" Act:")):
		return nil, errors.New("cyclictest's summary lines are not enough: run it with -h or --json")
	default:
		return nil, errForeign
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the JSON is cut short")
	}
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset := min(len(text)-len(object)+int(bad.Offset), len(text))
		line := 1 + bytes.Count(text[:offset], []byte("\n"))
		return nil, fmt.Errorf("line %d: the JSON is damaged: %w", line, err)
	}
	return r, err
}

// hasThreadsKey tells jitter's JSON from cyclictest's, whose key is "thread".
func hasThreadsKey(text []byte) bool { return bytes.Contains(text, []byte(`"threads"`)) }

// firstObject returns the text from the first line that may start a result in JSON, or nil.
func firstObject(text []byte) []byte {
	for len(text) > 0 {
		text = bytes.TrimLeft(text, " \t\r\n")
		line, rest, _ := bytes.Cut(text, []byte("\n"))
		if startsResult(line) {
			return text
		}
		text = rest
	}
	return nil
}

var (
	objectStart = regexp.MustCompile(`^\{\s*("|$)`)
	versionKey  = regexp.MustCompile(`"(format|file_version)"\s*:\s*\d`)
)

func startsResult(line []byte) bool {
	if !bytes.HasPrefix(line, []byte("{")) || !objectStart.Match(line) {
		return false
	}
	// A log may be made of one-line objects, so one of those counts only if it has a version.
	oneLine := bytes.HasSuffix(bytes.TrimSpace(line), []byte("}"))
	return !oneLine || versionKey.Match(line)
}

// readOwn reads the result of jitter at the start of text.
func readOwn(text []byte) (*jitter.Result, error) {
	// Decoding into an empty struct finds where the object ends.
	decoder := json.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&struct{}{}); err != nil {
		return nil, err
	}
	end := decoder.InputOffset()
	r, err := jitter.ReadResult(bytes.NewReader(text[:end]))
	switch {
	case errors.Is(err, jitter.ErrNotResult):
		return nil, errForeign
	case hasThreadsKey(firstObject(text[end:])):
		return nil, errSeveral
	}
	return r, err
}
