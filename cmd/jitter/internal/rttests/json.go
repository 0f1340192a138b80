package rttests

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/takt/takt/jitter"
)

// A Header begins the JSON of every program in rt-tests. Two of its keys really end in a colon.
type Header struct {
	FileVersion int    `json:"file_version"`
	Command     string `json:"cmdline:"`
	Version     string `json:"rt_test_version:"`
	Start       string `json:"start_time"`
	End         string `json:"end_time"`
	ReturnCode  int    `json:"return_code"`
	System      struct {
		Name     string `json:"sysname"`
		Host     string `json:"nodename"`
		Release  string `json:"release"`
		Version  string `json:"version"`
		Machine  string `json:"machine"`
		RealTime int    `json:"realtime"`
	} `json:"sysinfo"`
}

// A Document is cyclictest's JSON.
type Document struct {
	Header
	Count       int                  `json:"num_threads"`
	Nanoseconds int                  `json:"resolution_in_ns"` // 1 if the latencies are in ns, and 0 if they are in µs
	Threads     Numbered[JSONThread] `json:"thread"`

	Ending jitter.Ending `json:"ending,omitempty"` // added by jitter, and only if the run was cut short
}

// A JSONThread is one thread of a Document.
type JSONThread struct {
	Histogram Numbered[int64] `json:"histogram"`
	Cycles    *int64          `json:"cycles"`
	Min       *int64          `json:"min"`
	Max       *int64          `json:"max"`
	Average   json.Number     `json:"avg"`
	CPU       *int64          `json:"cpu"`
	Node      int             `json:"node"`
	Missed    *int64          `json:"missed,omitempty"`  // added by jitter
	Dropped   int64           `json:"dropped,omitempty"` // added by jitter
}

// Numbered is a JSON object whose keys are numbers. The keys are written in numeric order.
type Numbered[T any] map[int64]T

// MarshalJSON implements [json.Marshaler].
func (m Numbered[T]) MarshalJSON() ([]byte, error) { return marshalInOrder(m, cmp.Compare[int64]) }

// An OslatDocument is oslat's JSON.
type OslatDocument struct {
	Header
	Count   int                   `json:"num_threads"`
	Threads Numbered[OslatThread] `json:"thread"`
	Ending  jitter.Ending         `json:"ending,omitempty"` // added by jitter, and only if the run was cut short
}

// An OslatThread is one thread of an OslatDocument. Min and Max are in µs, or in ns if the buckets' names have decimals.
type OslatThread struct {
	CPU       *int64      `json:"cpu"`
	Megahertz int64       `json:"freq"`
	Min       *int64      `json:"min"`
	Average   json.Number `json:"avg"` // in µs
	Max       *int64      `json:"max"`
	Seconds   json.Number `json:"duration"`
	Histogram Buckets     `json:"histogram"`
}

// Buckets holds oslat's count for each bucket, keyed by the bucket's name: a latency in µs, which may have decimals. The keys are
// written in ascending order.
type Buckets map[string]int64

// MarshalJSON implements [json.Marshaler].
func (b Buckets) MarshalJSON() ([]byte, error) {
	// All names have the same number of decimals, so the longer name is the larger number.
	return marshalInOrder(b, func(x, y string) int { return cmp.Or(len(x)-len(y), cmp.Compare(x, y)) })
}

func marshalInOrder[K comparable, V any](object map[K]V, order func(a, b K) int) ([]byte, error) {
	var members [][]byte
	for _, key := range slices.SortedFunc(maps.Keys(object), order) {
		value, err := json.Marshal(object[key])
		if err != nil {
			return nil, err
		}
		members = append(members, fmt.Appendf(nil, `"%v":%s`, key, value))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}
