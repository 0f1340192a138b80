// Package importer opens results: the command's own, and cyclictest's.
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

// Limits on what is read, all far above a week on a thousand CPUs.
const (
	mostMegabytes  = 256
	mostThreads    = 8192
	mostObjects    = 100 * mostThreads
	mostBuckets    = 1 << 24
	mostJudgements = 100 * mostThreads // limits times threads
)

// Load reads the named file. unit is that of a cyclictest histogram, or 0. Errors name the file.
func Load(name string, unit jitter.Nanos) (*jitter.Result, error) {
	text, err := files.Read(name, mostMegabytes)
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
	case isHistogram(text) && !bytes.Contains(object, []byte(`"threads"`)):
		return readHistogram(text, unit)
	case object != nil:
		r, err = parseOwn(object)
	case bytes.Contains(text, []byte(" Act:")):
		return nil, errors.New("cyclictest's summary lines are not enough: run it with -h or --json")
	default:
		return nil, errForeign
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the JSON is cut short")
	}
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		at := min(len(text)-len(object)+int(bad.Offset), len(text))
		return nil, fmt.Errorf("line %d: the JSON is damaged: %w", 1+bytes.Count(text[:at], []byte("\n")), err)
	}
	return r, err
}

var (
	errForeign = errors.New("this is neither a result of jitter --json, nor cyclictest's histogram or JSON")
	errSeveral = errors.New("it holds more than one result; put each in a file of its own")
)

// firstObject returns text from the first line that starts a JSON object, or nil. It
// passes over whole objects of one line that are no results: a log may be made of them.
func firstObject(text []byte) []byte {
	starts, result := regexp.MustCompile(`^\{\s*("|$)`), regexp.MustCompile(`"(format|file_version)"\s*:\s*\d`)
	for rest := text; len(rest) > 0; {
		rest = bytes.TrimLeft(rest, " \t\r\n")
		line, after, _ := bytes.Cut(rest, []byte("\n"))
		if bytes.HasPrefix(line, []byte("{")) && starts.Match(line) && (!bytes.HasSuffix(bytes.TrimSpace(line), []byte("}")) || result.Match(line)) {
			return rest
		}
		rest = after
	}
	return nil
}

type resultFields jitter.Result

func parseOwn(text []byte) (*jitter.Result, error) {
	tooLarge := errors.New("it would decode to far more than any run gives")
	if bytes.Count(text, []byte("{")) > mostObjects || bytes.Count(text, []byte(`"histogram"`)) > 4*mostThreads || bytes.Count(text, []byte(",")) > 1000*mostThreads {
		return nil, tooLarge
	}
	// Threads are decoded one by one, to keep count of their size.
	var file struct {
		resultFields
		Threads []json.RawMessage `json:"threads"`
	}
	file.Duration, file.CPUTime = jitter.Unknown, jitter.Unknown
	decoder := json.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&file)
	_, damaged := errors.AsType[*json.SyntaxError](err)
	switch {
	case file.Format > jitter.Format:
		return nil, fmt.Errorf("its format %d is newer than the format %d that this jitter reads; use a newer one", file.Format, jitter.Format)
	case file.Format < 1 && !damaged && !errors.Is(err, io.ErrUnexpectedEOF) && (err == nil || len(file.Threads) == 0):
		return nil, errForeign
	case err != nil:
		return nil, err
	case len(file.Threads) == 0:
		return nil, errors.New("the result has no threads")
	case len(file.Threads) > mostThreads || len(file.Limits) > mostJudgements/len(file.Threads):
		return nil, tooLarge
	case bytes.Contains(firstObject(text[decoder.InputOffset():]), []byte(`"threads"`)):
		return nil, errSeveral
	}
	r, buckets := (*jitter.Result)(&file.resultFields), 0
	if settings, err := json.Marshal(map[string]any{"obtained": r.Obtained}); err == nil {
		_ = r.UnmarshalJSON(settings)
	}
	r.Threads = make([]jitter.Thread, len(file.Threads))
	for i, raw := range file.Threads {
		t := &r.Threads[i]
		if *t, err = decodeThread(raw); err != nil {
			return nil, fmt.Errorf("thread %d: %w", i, err)
		}
		for _, name := range jitter.Distributions {
			if d := t.Distribution(name); d != nil {
				buckets += len(d.Histogram)
			}
		}
		if buckets > mostBuckets {
			return nil, tooLarge
		}
	}
	if err := check(r); err != nil {
		return nil, fmt.Errorf("the result is damaged: %w", err)
	}
	return r, nil
}
