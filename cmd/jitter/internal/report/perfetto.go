package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/jitter"
)

const (
	// maxSpikesWithoutTracks is how many spikes are exported if no spike has tracks, the records of what each CPU did.
	maxSpikesWithoutTracks = 16
	// firstTrackID is above the number of any spike. Spike numbers serve as pids, and Perfetto treats a thread whose tid equals its
	// pid as the main thread.
	firstTrackID = 1000
)

// A traceEvent is one event of the Trace Event Format. Times are microseconds.
type traceEvent struct {
	Phase    string    `json:"ph"` // X for a slice, i for an instant, M for metadata, s and f for the ends of an arrow
	Name     string    `json:"name"`
	Scope    string    `json:"s,omitempty"` // p if an instant applies to the whole process
	Category string    `json:"cat,omitempty"`
	Process  int       `json:"pid"`
	Thread   int       `json:"tid"`
	Time     float64   `json:"ts"`
	Length   float64   `json:"dur,omitempty"`
	Flow     int       `json:"id,omitempty"` // the ID that the two ends of an arrow share
	Binding  string    `json:"bp,omitempty"` // e to attach an arrow's end to the slice that encloses it
	Args     traceArgs `json:"args,omitempty"`
}

type traceArgs map[string]any

// A traceSlice is a time interval on a track, which Perfetto calls a slice.
type traceSlice struct {
	name, category string
	at, length     jitter.Nanos // the start, relative to the spike's deadline, and the duration; a length of 0 makes an instant
	args           traceArgs
}

// Perfetto writes the worst spikes in the Trace Event Format. Each spike becomes a process, and each of its tracks a thread. All
// deadlines are moved to the same time. So spikes that were hours apart are in view together, and spikes that overlapped stay
// separate.
func Perfetto(w io.Writer, r *jitter.Result) error {
	spikes := spikesToExport(r)
	if len(spikes) == 0 {
		return errors.New("the result has no spikes to show")
	}
	t := traceFile{deadline: leadTime(spikes), markName: "deadline", track: firstTrackID}
	if !sleeps(r) {
		t.markName = "last reading"
	}
	for _, s := range spikes {
		t.addSpike(s)
	}
	return json.NewEncoder(w).Encode(map[string]any{"traceEvents": t.events})
}

// spikesToExport returns the spikes that have tracks or, if none has, the worst few. The worst is first.
func spikesToExport(r *jitter.Result) []threadSpike {
	all := slices.DeleteFunc(worstSpikes(r), func(s threadSpike) bool { return !s.Latency.Known() })
	tracked := slices.DeleteFunc(slices.Clone(all), func(s threadSpike) bool { return len(s.Tracks) == 0 })
	if len(tracked) > 0 {
		return tracked
	}
	return all[:min(len(all), maxSpikesWithoutTracks)]
}

// leadTime returns the longest time by which any slice begins before its spike's deadline. Deadlines are placed at that time,
// because a viewer drops what lies before time 0.
func leadTime(spikes []threadSpike) (lead jitter.Nanos) {
	for _, s := range spikes {
		for _, track := range s.Tracks {
			for _, slice := range track.Slices {
				lead = max(lead, -slice.At)
			}
		}
	}
	return lead
}

// A traceFile collects the events of a trace.
type traceFile struct {
	events   []traceEvent
	deadline jitter.Nanos // the timestamp in the file at which every spike's deadline is placed
	markName string       // the name of the marker that is drawn at the deadline
	process  int          // the number of the current spike, from 1
	track    int          // the tid of the current track, which is unique in the whole file
}

func (t *traceFile) addSpike(s threadSpike) {
	t.process++
	summary := fmt.Sprintf("%v on %s, %s", s.Latency, s.Thread, s.causeText())
	t.addMetadata("process", t.process, fmt.Sprintf("Spike %02d: %s", t.process, summary))
	t.events = append(t.events, traceEvent{
		Phase:    "i",
		Scope:    "p",
		Name:     t.markName,
		Category: "deadline",
		Process:  t.process,
		Thread:   t.process,
		Time:     microseconds(t.deadline),
	})
	spike := traceSlice{name: summary, category: "spike", length: s.Latency, args: spikeArgs(s)}
	name := "spike"
	if len(s.Tracks) == 0 {
		name += " (the result has no tracks of CPUs)"
	}
	t.addTrack(name, spike)
	switch {
	case len(s.Parts) >= cause.OrderedParts:
		t.addTrack("parts (summed, not in order of time)", partSlices(s.Parts)...)
	case len(s.Parts) > 0:
		t.addTrack("parts", partSlices(s.Parts)...)
	}
	t.addChain(s.Chain)
	for _, track := range s.Tracks {
		// Each track gets the deadline mark too. Otherwise an idle CPU's track would be empty, and a viewer would omit it.
		mark := traceSlice{name: t.markName, category: "deadline"}
		t.addTrack(trackName(track), append(cpuSlices(track), mark)...)
	}
}

// addMetadata adds the metadata events that name the process or thread id, and make the viewer sort it by id. kind is "process" or
// "thread".
func (t *traceFile) addMetadata(kind string, id int, name string) {
	event := traceEvent{Phase: "M", Process: t.process, Thread: id}
	event.Name = kind + "_name"
	event.Args = traceArgs{"name": term.Plain(name)}
	t.events = append(t.events, event)
	event.Name = kind + "_sort_index"
	event.Args = traceArgs{"sort_index": id}
	t.events = append(t.events, event)
}

func (t *traceFile) addTrack(name string, list ...traceSlice) {
	t.track++
	t.addMetadata("thread", t.track, name)
	nest(list)
	for _, s := range list {
		event := traceEvent{
			Phase:    "X",
			Name:     term.Plain(s.name),
			Category: term.Plain(s.category),
			Process:  t.process,
			Thread:   t.track,
			Time:     microseconds(t.deadline + s.at),
			Length:   microseconds(s.length),
			Args:     s.args,
		}
		if s.length == 0 {
			event.Phase = "i"
		}
		t.events = append(t.events, event)
	}
}

// nest sorts list so that each slice comes after the slices that enclose it. A slice that outlasts its enclosing slice is
// shortened, since a viewer would otherwise drop it.
func nest(list []traceSlice) {
	slices.SortStableFunc(list, func(a, b traceSlice) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(b.length, a.length)) })
	var ends []jitter.Nanos // the end times of the enclosing slices, the innermost last
	for i := range list {
		s := &list[i]
		for len(ends) > 0 && ends[len(ends)-1] <= s.at {
			ends = ends[:len(ends)-1]
		}
		if len(ends) > 0 {
			s.length = min(s.length, ends[len(ends)-1]-s.at)
		}
		ends = append(ends, s.at+s.length)
	}
}

// microseconds converts n to microseconds, rounding up. Perfetto multiplies by 1000 and truncates, and losing one nanosecond that
// way can make two slices overlap.
func microseconds(n jitter.Nanos) float64 {
	const perMicrosecond = float64(time.Microsecond)
	us := float64(n) / perMicrosecond
	if jitter.Nanos(us*perMicrosecond) < n {
		return math.Nextafter(us, math.Inf(1))
	}
	return us
}

// addText adds a value unless it is empty.
func (a traceArgs) addText(key, text string) {
	if text != "" {
		a[key] = term.Plain(text)
	}
}

// addList adds a list unless it is empty.
func (a traceArgs) addList(key string, texts []string) {
	var plain []string
	for _, text := range texts {
		plain = append(plain, term.Plain(text))
	}
	if plain != nil {
		a[key] = plain
	}
}

func spikeArgs(s threadSpike) traceArgs {
	args := traceArgs{"latency_ns": s.Latency}
	args.addText("when", s.timeText())
	args.addText("thread", s.Thread)
	args.addText("cause", string(s.Cause))
	args.addText("culprit", s.Culprit)
	args.addText("summary", s.Summary)
	args.addList("evidence", s.Evidence)
	return args
}

// partSlices returns a slice for each part of a spike, placed end to end from the deadline.
func partSlices(parts []jitter.Part) (list []traceSlice) {
	var at jitter.Nanos
	for _, p := range parts {
		list = append(list, traceSlice{name: describePart(p), category: "part", at: at, length: p.Length})
		at += p.Length
	}
	return list
}

func trackName(track jitter.Track) string {
	name := fmt.Sprint("CPU ", track.CPU)
	if track.Omitted > 0 {
		name += fmt.Sprintf(" (%d slices omitted)", track.Omitted)
	}
	return name
}

func cpuSlices(track jitter.Track) (list []traceSlice) {
	for _, s := range track.Slices {
		args := traceArgs{}
		args.addList("stack", s.Stack)
		if s.PID != 0 {
			args["pid"] = s.PID
		}
		list = append(list, traceSlice{name: sliceName(s), category: string(s.Kind), at: s.At, length: s.Length, args: args})
	}
	return list
}

func sliceName(s jitter.Slice) string {
	switch {
	case s.Kind == jitter.PartUnknown:
		return "not on record"
	case s.Name == "":
		return string(s.Kind)
	case s.Kind == jitter.PartIRQ || s.Kind == jitter.PartSoftirq:
		return string(s.Kind) + " " + s.Name
	}
	return s.Name
}
