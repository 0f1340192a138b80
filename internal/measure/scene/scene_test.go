package scene

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/testing/testenv"
)

var (
	idle     = trace.Task{Name: "swapper"}
	launcher = trace.Task{TID: 8, PID: 8, Name: "chrt"}
	hog      = trace.Task{TID: 8, PID: 8, Name: "hog"}
	other    = trace.Task{TID: 9, PID: 9, Name: "make"}

	record = []trace.Event{
		{Time: 50, Kind: trace.Switch, Current: idle, Next: other},
		{Time: 120, Kind: trace.Switch, Current: other, Next: idle},
		{Time: 150, Kind: trace.Switch, Current: idle, Next: launcher},
		{Time: 160, Kind: trace.Rename, Current: launcher, Name: "hog"},
		{Time: 210, Kind: trace.TimerEnter, Stack: []uint64{1}},
		{Time: 212, Kind: trace.Exit, EntryKind: trace.TimerEnter},
		{Time: 300, Kind: trace.Switch, Current: hog, Next: other},
	}
)

// describe takes a track whose deadline is at 200.
func describe(t result.Track) (text []string) {
	for _, s := range t.Slices {
		text = append(text, fmt.Sprintf("%d-%d %s %d %v", 200+s.At, 200+s.At+s.Length, s.Name, s.PID, s.Stack))
	}
	return text
}

func TestATrackShowsTheFrame(t *testing.T) {
	frame := Frame{Span: trace.Span{From: 100, To: 400}, Due: 200, Functions: func([]uint64) []string { return []string{"poll"} }}
	whole := []string{"100-120 make 9 []", "150-160 chrt 8 []", "160-300 hog 8 []", "210-212 local timer 0 [poll]", "300-400 make 9 []"}
	for name, tt := range map[string]struct {
		since   int64
		limit   int
		want    []string
		omitted int
	}{
		"whole":       {math.MinInt64, 9, whole, 0},
		"little room": {math.MinInt64, 2, []string{"160-300 hog 8 []", "300-400 make 9 []"}, 3},
		"overwritten": {250, 9, []string{"100-250  0 []", "250-300 hog 8 []", "300-400 make 9 []"}, 0},
		"unread":      {math.MaxInt64, 9, []string{"100-400  0 []"}, 0},
	} {
		frame.MaxSlices = tt.limit
		got := NewTrack(3, record, tt.since, frame)
		if !slices.Equal(describe(got), tt.want) || got.Omitted != tt.omitted {
			t.Errorf("%s: %q, without %d", name, describe(got), got.Omitted)
		}
	}
}

// A viewer draws slices wrongly, or not at all, if one straddles the end of another.
func TestSlicesNestWithinTheFrame(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		var events []trace.Event
		var now int64
		for range rapid.IntRange(0, 60).Draw(t, "events") {
			now += rapid.Int64Range(0, 20).Draw(t, "gap")
			events = append(events, trace.Event{
				Time:      now,
				Length:    rapid.Int64Range(0, 30).Draw(t, "length"),
				Kind:      trace.Kind(rapid.IntRange(int(trace.Switch), int(trace.NMI)).Draw(t, "kind")),
				EntryKind: trace.Kind(rapid.IntRange(int(trace.TimerEnter), int(trace.SoftirqEnter)).Draw(t, "of")),
				Current:   rapid.SampledFrom([]trace.Task{idle, hog, other}).Draw(t, "current"),
				Next:      rapid.SampledFrom([]trace.Task{idle, hog, other}).Draw(t, "next"),
			})
		}
		frame := Frame{Span: trace.Span{From: 100, To: 400}, MaxSlices: 20}
		got := NewTrack(0, events, rapid.Int64Range(0, 200).Draw(t, "since"), frame).Slices
		for i, s := range got {
			end := s.At + s.Length
			straddles := func(outer result.Slice) bool {
				outerEnd := outer.At + outer.Length
				return s.At < outer.At || (s.At < outerEnd && end > outerEnd)
			}
			outside := int64(s.At) < frame.From || int64(end) > frame.To
			if outside || s.Length < 0 || i >= frame.MaxSlices || slices.ContainsFunc(got[:i], straddles) {
				t.Fatalf("slice %d of %+v", i, got)
			}
		}
	})
}
