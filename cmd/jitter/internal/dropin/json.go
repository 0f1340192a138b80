package dropin

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/result"
)

// Version is the release of rt-tests that the output claims to be from.
const Version = "2.60"

func newHeader(args []string, start, end time.Time) rttests.Header {
	h := rttests.Header{
		FileVersion: 1, Command: strings.Join(args, " "), Version: Version,
		Start: start.Format(time.RFC1123Z), End: end.Format(time.RFC1123Z),
	}
	facts := machine.Host.Inspect(nil)
	h.System.Name = "Linux"
	h.System.Host = facts.Host.String()
	h.System.Release = facts.Kernel.String()
	h.System.Version = facts.KernelBuild.String()
	h.System.Machine = machineName()
	if facts.Preemption.Value == machine.PreemptRT {
		h.System.RealTime = 1
	}
	return h
}

func writeIndented(w io.Writer, document any) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	return e.Encode(document)
}

// WriteJSON writes the results to w in the format of cyclictest --json.
func (r *Run) WriteJSON(w io.Writer) error {
	d := rttests.Document{Header: newHeader(r.Args, r.start, r.end), Count: len(r.threads), Threads: rttests.Numbered[rttests.JSONThread]{}}
	if r.ending != result.Complete {
		d.Ending = r.ending
	}
	if r.Unit == 1 {
		d.Nanoseconds = 1
	}
	for _, t := range r.threads {
		out := rttests.JSONThread{
			Histogram: rttests.Numbered[int64]{}, Cycles: &t.cycles, Min: &t.min, Max: &t.max,
			Average: json.Number(fmt.Sprintf("%.2f", t.average())),
			CPU:     new(int64(t.CPU)), Node: nodeOf(t.CPU), Missed: &t.missed, Dropped: t.dropped.Cycles,
		}
		for bucket, n := range t.counts {
			if n > 0 {
				out.Histogram[int64(bucket)] = n
			}
		}
		if r.Relative {
			out.Missed = nil
		}
		d.Threads[int64(t.number)] = out
	}
	return writeIndented(w, d)
}

// nodeOf returns the NUMA node of cpu, or -1 if sysfs does not show it.
func nodeOf(cpu int) int {
	links, _ := filepath.Glob(machine.Host.Path(fmt.Sprintf("%scpu%d/node[0-9]*", machine.CPUDir, cpu)))
	for _, link := range links {
		if node, err := strconv.Atoi(strings.TrimPrefix(filepath.Base(link), "node")); err == nil {
			return node
		}
	}
	return -1
}
