// Package importer opens the files that users give to report and compare. It finds a
// result among other text, and converts the output of other tools to results.
package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/takt/takt/cmd/jitter/internal/files"
	"github.com/takt/takt/jitter"
)

// maxMegabytes limits the size of a file. It is far above the size of a result of a week on a thousand CPUs.
const maxMegabytes = 256

var (
	errUnknownFormat = errors.New("this is neither a result of jitter --json, " +
		"nor the output of cyclictest, oslat, rtla timerlat or hwlatdetect, nor an .hlog")
	errMultipleResults = errors.New("it holds more than one result; put each in a file of its own")
)

// Load reads a result from the file name. unit is the unit of cyclictest's text, or 0 for the default. Errors name the file.
func Load(name string, unit jitter.Nanos) (r *jitter.Result, err error) {
	err = files.Stream(name, maxMegabytes, func(file io.Reader) error {
		r, err = read(file, unit)
		return err
	})
	return r, err
}

// Parse is like [Load], but reads the result from text. The result may have other lines around it.
func Parse(text []byte, unit jitter.Nanos) (*jitter.Result, error) {
	return read(bytes.NewReader(text), unit)
}

// read detects the format of file from its text, and passes the text to the reader for that format.
func read(file io.Reader, unit jitter.Nanos) (*jitter.Result, error) {
	var samples sampleStream
	text, err := readLines(file, &samples)
	if err != nil {
		return nil, err
	}
	object := firstObject(text)
	if hasThreadsKey(object) || bytes.Contains(object, []byte(`"file_version"`)) {
		around := withoutJSON(text)
		rest := otherForms{text: around, histogram: isHistogram(around), samples: samples, formats: formatsIn(around), unit: unit}
		return rest.checkSingleRun(readJSON(text, object))
	}
	found := formatsIn(text)
	rest := otherForms{text: text, samples: samples, formats: found, unit: unit}
	switch {
	case isHistogram(text):
		return rest.checkSingleRun(readHistogram(text, unit))
	case len(found) > 1 || (len(found) == 1 && (isSummary(text) || len(samples.threads) > 0)):
		return nil, errMultipleResults
	case len(samples.threads) > 0:
		rest.samples = sampleStream{}
		return rest.checkSingleRun(samples.result(text, unit))
	case len(found) == 1:
		return found[0].result(text)
	case isSummary(text):
		return readSummary(text, unit)
	case object != nil:
		return readJSON(text, object)
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("the file is empty")
	}
	if err := checkUnreadable(text); err != nil {
		return nil, err
	}
	return readStripped(text, unit)
}

// A format is the text output of a tool other than cyclictest. A file has the format if it contains any of the markers.
type format struct {
	name    string
	markers []string
	read    func(text []byte) (*jitter.Result, error)
}

var formats = []format{
	{"rtla timerlat hist", []string{"# RTLA timerlat histogram", " Thr-0", "\tThr-0", " IRQ-0"}, readTimerlatHist},
	{"rtla timerlat top", []string{"IRQ Timer Latency"}, readTimerlatTop},
	{"oslat", []string{"oslat V ", "Counter Freq:", "(including overflows)", "Trace threshold ("}, readOslatText},
	{"hwlatdetect", []string{"Latency threshold:", "Samples exceeding threshold:"}, readHwlatdetect},
	{"HdrHistogram log", []string{",HIST", "#[Histogram log format"}, readHLog},
}

func formatsIn(text []byte) (found []format) {
	for _, f := range formats {
		if slices.ContainsFunc(f.markers, func(mark string) bool { return bytes.Contains(text, []byte(mark)) }) {
			found = append(found, f)
		}
	}
	return found
}

// result returns the result that f.read finds in text. Errors name the format.
func (f format) result(text []byte) (*jitter.Result, error) {
	r, err := f.read(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return r, nil
}

// readJSON reads the JSON result at the start of object. object is a suffix of text; text serves to number the line in an error.
func readJSON(text, object []byte) (r *jitter.Result, err error) {
	switch {
	case bytes.Count(object, []byte(`"file_version":`)) > 1:
		return nil, errMultipleResults
	case !isRTTestsJSON(object):
		r, err = readJitterJSON(object)
	case bytes.Contains(object, []byte(`"freq"`)):
		r, err = readOslatJSON(object)
	default:
		r, err = readCyclictestJSON(object)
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

// hasThreadsKey reports whether text has the key "threads", as jitter's JSON does. cyclictest's key is "thread".
func hasThreadsKey(text []byte) bool { return bytes.Contains(text, []byte(`"threads"`)) }

// firstObject returns the rest of text from the first line that may start a JSON result, or nil if no line does.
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
	// A log may consist of one-line JSON objects, so a one-line object counts as a result only if it has a version key.
	oneLine := bytes.HasSuffix(bytes.TrimSpace(line), []byte("}"))
	return !oneLine || versionKey.Match(line)
}

// readJitterJSON reads jitter's own JSON result at the start of text.
func readJitterJSON(text []byte) (*jitter.Result, error) {
	// Decoding into an empty struct finds where the object ends.
	decoder := json.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&struct{}{}); err != nil {
		return nil, err
	}
	end := decoder.InputOffset()
	r, err := jitter.ReadResult(bytes.NewReader(text[:end]))
	switch {
	case errors.Is(err, jitter.ErrNotResult):
		return nil, errUnknownFormat
	case hasThreadsKey(firstObject(text[end:])):
		return nil, errMultipleResults
	}
	return r, err
}
