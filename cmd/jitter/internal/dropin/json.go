package dropin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/jitter"
)

// version is the release of rt-tests that the output claims to be from.
const version = "2.60"

// A Header begins the JSON of every program in rt-tests. The colons are part of two keys.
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
	Nanoseconds int                  `json:"resolution_in_ns"`
	Threads     numbered[JSONThread] `json:"thread"`

	Ending jitter.Ending `json:"ending,omitempty"` // ours alone, and only if the run was cut short
}

// A JSONThread is one thread of a Document.
type JSONThread struct {
	Histogram numbered[int64] `json:"histogram"`
	Cycles    *int64          `json:"cycles"`
	Min       *int64          `json:"min"`
	Max       *int64          `json:"max"`
	Average   json.Number     `json:"avg"`
	CPU       *int64          `json:"cpu"`
	Node      int             `json:"node"`
	Missed    *int64          `json:"missed,omitempty"`  // ours alone
	Dropped   int64           `json:"dropped,omitempty"` // ours alone
}

// numbered is a JSON object whose keys are numbers, and are written in their order.
type numbered[T any] map[int64]T

func (m numbered[T]) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for _, key := range slices.Sorted(maps.Keys(m)) {
		value, err := json.Marshal(m[key])
		if err != nil {
			return nil, err
		}
		members = append(members, fmt.Appendf(nil, `"%d":%s`, key, value))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

func newHeader(args []string, start, end time.Time) Header {
	h := Header{
		FileVersion: 1, Command: strings.Join(args, " "), Version: version,
		Start: start.Format(time.RFC1123Z), End: end.Format(time.RFC1123Z),
	}
	facts := machine.Host.Facts(nil)
	h.System.Name = "Linux"
	h.System.Host = facts["host"]
	h.System.Release = facts["kernel"]
	h.System.Version = facts["kernel_build"]
	h.System.Machine = machineName()
	if facts["preemption"] == "rt" {
		h.System.RealTime = 1
	}
	return h
}

func writeIndented(w io.Writer, document any) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	return e.Encode(document)
}

// WriteJSON writes the results.
func (r *Run) WriteJSON(w io.Writer) error {
	d := Document{Header: newHeader(r.args, r.start, r.end), Count: len(r.threads), Threads: numbered[JSONThread]{}}
	if r.ending != jitter.Complete {
		d.Ending = r.ending
	}
	if r.unit == 1 {
		d.Nanoseconds = 1
	}
	for _, t := range r.threads {
		out := JSONThread{
			Histogram: numbered[int64]{}, Cycles: &t.cycles, Min: &t.min, Max: &t.max,
			Average: json.Number(fmt.Sprintf("%.2f", t.average())),
			CPU:     new(int64(t.cpu)), Node: nodeOf(t.cpu), Missed: &t.missed, Dropped: t.dropped.Samples,
		}
		for bucket, n := range t.counts {
			if n > 0 {
				out.Histogram[int64(bucket)] = n
			}
		}
		if r.relative {
			out.Missed = nil
		}
		d.Threads[int64(t.number)] = out
	}
	return writeIndented(w, d)
}

// nodeOf returns a CPU's NUMA node, or -1.
func nodeOf(cpu int) int {
	links, _ := filepath.Glob(machine.Host.Path(fmt.Sprintf("%scpu%d/node[0-9]*", machine.CPUDir, cpu)))
	for _, link := range links {
		if node, err := strconv.Atoi(strings.TrimPrefix(filepath.Base(link), "node")); err == nil {
			return node
		}
	}
	return -1
}
