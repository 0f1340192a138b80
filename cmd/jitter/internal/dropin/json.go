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

// A Document is cyclictest's JSON. The colons are part of two keys.
type Document struct {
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

// WriteJSON writes the results.
func (r *Run) WriteJSON(w io.Writer) error {
	d := Document{
		FileVersion: 1, Command: strings.Join(r.args, " "), Version: "2.60",
		Start: r.start.Format(time.RFC1123Z), End: r.end.Format(time.RFC1123Z),
		Count: len(r.threads), Threads: numbered[JSONThread]{},
	}
	facts := machine.Host.Facts(nil)
	d.System.Name = "Linux"
	d.System.Host = facts["host"]
	d.System.Release = facts["kernel"]
	d.System.Version = facts["kernel_build"]
	d.System.Machine = machineName()
	if facts["preemption"] == "rt" {
		d.System.RealTime = 1
	}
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
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	return e.Encode(d)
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
