package importer

import (
	"encoding/json"
	"errors"

	"github.com/takt/takt/jitter"
)

// decodeThread reads a thread. A figure whose key is missing is unknown: as zero it would pass any limit.
func decodeThread(text []byte) (jitter.Thread, error) {
	const unknown = jitter.Unknown
	distribution := jitter.UnknownDistribution(unknown)
	usage := jitter.Usage{
		Wall: unknown, CPU: unknown, User: unknown, System: unknown, Voluntary: unknown, Involuntary: unknown, Migrations: unknown,
		MinorFaults: unknown, MajorFaults: unknown, CPUCycles: unknown, Instructions: unknown, CacheMisses: unknown,
	}
	var file struct {
		jitter.Thread
		Work   json.RawMessage `json:"work"`
		Finish json.RawMessage `json:"finish"`
		Usage  json.RawMessage `json:"usage"`
	}
	file.Thread = jitter.Thread{
		CPU: unknown, Priority: unknown, Slack: unknown, Slice: unknown, Drift: unknown, Latency: distribution, Wake: distribution,
		Cycles: unknown, Missed: unknown, Overruns: unknown, Dropped: unknown, Rests: unknown,
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return jitter.Thread{}, err
	}
	t := file.Thread
	err := errors.Join(
		decodeOptional(file.Work, &t.Work, distribution),
		decodeOptional(file.Finish, &t.Finish, distribution),
		decodeOptional(file.Usage, &t.Usage, usage),
	)
	return t, err
}

// decodeOptional reads an object that may be absent or null, over the values for its missing keys.
func decodeOptional[T any](text []byte, to **T, missing T) error {
	if text == nil {
		return nil
	}
	*to = &missing
	return json.Unmarshal(text, to)
}
