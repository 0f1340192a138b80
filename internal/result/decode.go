package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/takt/takt/internal/machine"
)

// Limits on what Decode accepts. All are above a week's run on a thousand CPUs.
const (
	maxSavedMegabytes  = 256
	maxSavedThreads    = 8192
	maxSavedObjects    = 200 * maxSavedThreads // most are the parts of spikes
	maxSavedValues     = 1000 * maxSavedThreads
	maxSavedHistograms = len(distributionNames) * maxSavedThreads
	maxSavedBuckets    = 1 << 24               // in all histograms together: 256 MiB once decoded
	maxSavedJudgements = 100 * maxSavedThreads // limits times threads
)

// ErrNotResult is what [Decode] returns for JSON of some other kind.
var ErrNotResult = errors.New("the JSON is not a result of jitter")

var errTooLarge = errors.New("it would decode to far more than any run gives")

// Decode reads a result that was saved as JSON. A figure that is missing is [Unknown]. Pass the result to [Check] next.
func Decode(r io.Reader) (*Result, error) {
	const maxBytes = maxSavedMegabytes * 1_000_000
	text, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, fmt.Errorf("the result is over the limit of %d MB", maxSavedMegabytes)
	}
	return decodeResult(text)
}

// tooManyParts reports whether text would take too much memory to decode. A few
// bytes of JSON, such as an empty thread, can stand for a large struct.
func tooManyParts(text []byte) bool {
	return bytes.Count(text, []byte("{")) > maxSavedObjects ||
		bytes.Count(text, []byte(",")) > maxSavedValues ||
		bytes.Count(text, []byte(`"histogram"`)) > maxSavedHistograms
}

func decodeResult(text []byte) (*Result, error) {
	if tooManyParts(text) {
		return nil, errTooLarge
	}
	var file struct {
		Result
		Threads []json.RawMessage `json:"threads"`
	}
	file.Duration = Unknown
	file.CPUTime = Unknown
	err := json.Unmarshal(text, &file)
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, err
	}
	// Check the format before err: in another format, a key may have another type.
	switch {
	case file.Format > Format:
		return nil, fmt.Errorf("its format %d is newer than the format %d that this jitter reads; use a newer one", file.Format, Format)
	case file.Format < 1 && (err == nil || len(file.Threads) == 0):
		return nil, ErrNotResult
	case err != nil:
		return nil, err
	case len(file.Threads) == 0:
		return nil, errors.New("the result has no threads")
	case len(file.Threads) > maxSavedThreads || len(file.Limits) > maxSavedJudgements/len(file.Threads):
		return nil, errTooLarge
	}
	r := file.Result
	r.Setup = r.Obtained.setup()
	r.Facts = machine.ParseFacts(r.Machine)
	if r.Threads, err = decodeThreads(file.Threads); err != nil {
		return nil, err
	}
	r.Setup.WakeOnly = r.Sampling.By != "" && distributionName(r.Threads[0].Judged) == ofWake
	return &r, nil
}

// decodeThreads decodes one thread at a time, so that it can stop once the histograms are too large.
func decodeThreads(texts []json.RawMessage) ([]Thread, error) {
	threads := make([]Thread, 0, len(texts))
	buckets := 0
	for i, text := range texts {
		t, err := decodeThread(text)
		if err != nil {
			return nil, fmt.Errorf("thread %d: %w", i, err)
		}
		for _, d := range t.distributions() {
			buckets += len(d.Histogram)
		}
		if buckets > maxSavedBuckets {
			return nil, errTooLarge
		}
		threads = append(threads, t)
	}
	return threads, nil
}

// decodeThread decodes one thread. It starts from a thread whose figures are all Unknown, so that a figure missing from text
// stays Unknown.
func decodeThread(text []byte) (Thread, error) {
	distribution := UnknownDistribution(Unknown)
	usage := Usage{
		Wall: Unknown, CPU: Unknown, User: Unknown, System: Unknown,
		Voluntary: Unknown, Involuntary: Unknown, Migrations: Unknown,
		MinorFaults: Unknown, MajorFaults: Unknown,
		CPUCycles: Unknown, Instructions: Unknown, CacheMisses: Unknown,
	}
	polling := Polling{
		Interruptions: Unknown, Lost: Unknown, SMIs: Unknown,
		HardwareGaps: Unknown, HardwareMax: Unknown, UnexplainedMax: Unknown,
	}
	var file struct {
		Thread
		Work     json.RawMessage `json:"work"`
		Finish   json.RawMessage `json:"finish"`
		Interval json.RawMessage `json:"interval"`
		Usage    json.RawMessage `json:"usage"`
		Polling  json.RawMessage `json:"polling"`
	}
	file.Thread = NewThread("")
	file.Policy = ""
	file.Dropped = Unknown
	if err := json.Unmarshal(text, &file); err != nil {
		return Thread{}, err
	}
	t := file.Thread
	err := errors.Join(
		decodeOptional(file.Work, &t.Work, distribution),
		decodeOptional(file.Finish, &t.Finish, distribution),
		decodeOptional(file.Interval, &t.Interval, distribution),
		decodeOptional(file.Usage, &t.Usage, usage),
		decodeOptional(file.Polling, &t.Polling, polling),
	)
	return t, err
}

// decodeOptional decodes text, an object that may be absent or null, into *to. Keys that text lacks get their values from
// defaults.
func decodeOptional[T any](text []byte, to **T, defaults T) error {
	if text == nil {
		return nil
	}
	*to = &defaults
	return json.Unmarshal(text, to)
}
