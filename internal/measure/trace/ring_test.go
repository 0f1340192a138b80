package trace

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/takt/takt/internal/testing/testenv"
)

const testRingSize = 32 << 10

var allTime = []Span{{From: 0, To: math.MaxInt64}}

// A testRing is written as the kernel writes. Its sources have the IDs 1 to 6.
type testRing struct {
	ring
	position uint64
	written  int64
}

func newTestRing() *testRing {
	g := &testRing{ring: ring{localTID: -1}}
	g.words = make([]uint64, testRingSize/wordSize)
	g.head = func() uint64 { return g.position }
	g.sources = []source{
		{id: 1, tracepoint: tracepoint{kind: TimerEnter, stack: true}},
		{id: 2, tracepoint: switches, layout: []field{{8, 16}, {24, 4}, {28, 4}, {40, 16}, {56, 4}, {60, 4}, {32, 8}}},
		{id: 3, tracepoint: tracepoint{kind: IRQEnter}, layout: []field{{12, 4}}},
		{id: 4, tracepoint: tracepoint{kind: SoftirqEnter}, layout: []field{{8, 4}}},
		{id: 6, tracepoint: wakeUps, layout: []field{{4, 4}}},
		{id: 5, tracepoint: tracepoint{kind: Exit, of: IRQEnter}},
	}
	return g
}

func sample(words ...uint64) []byte {
	b := binary.NativeEndian.AppendUint32(nil, recordSample)
	b = binary.NativeEndian.AppendUint16(b, 0)
	b = binary.NativeEndian.AppendUint16(b, uint16((len(words)+1)*wordSize))
	return testenv.Must(binary.Append(b, binary.NativeEndian, words))
}

func (g *testRing) put(b []byte) {
	g.position -= uint64(len(b) / wordSize * wordSize)
	for i := range len(b) / wordSize {
		g.words[(g.position/wordSize+uint64(i))%uint64(len(g.words))] = binary.NativeEndian.Uint64(b[i*wordSize:])
	}
}

// tick writes n timer entries. Each has its number as its time and in every frame, so that a torn one shows.
func (g *testRing) tick(n int) {
	for range n {
		g.written++
		number := uint64(g.written)
		g.put(sample(append([]uint64{1, number, number % 7}, slices.Repeat([]uint64{number}, int(number%7))...)...))
	}
}

func TestAReadBesideTheWriterGivesOnlyWholeRecords(t *testing.T) {
	var r reader
	testenv.Property(t, func(t *rapid.T) {
		g := newTestRing()
		g.tick(rapid.IntRange(1, 1000).Draw(t, "before"))
		newest := g.written
		during := rapid.IntRange(0, 400).Draw(t, "during")
		g.head = func() uint64 {
			published := g.position
			g.tick(min(during, 200)) // under way, and so not yet behind the head
			g.head = func() uint64 {
				g.tick(during)
				return g.position
			}
			return published
		}
		events, since := r.read(&g.ring, nil, allTime, true)
		for i, e := range events {
			want := newest - int64(len(events)-1-i)
			if e.Time != want || !slices.Equal(e.Stack, slices.Repeat([]uint64{uint64(want)}, int(want%7))) {
				t.Fatalf("record %d was read as %+v", want, e)
			}
		}
		if int64(len(events)) < newest && since <= newest-int64(len(events)) {
			t.Fatalf("%d of %d records are called complete since %d", len(events), newest, since)
		}
		if during == 0 && newest < 200 && since != math.MinInt64 {
			t.Fatalf("a ring that is not full is complete only since %d", since)
		}
	})
}

func TestReadAllocatesNothing(t *testing.T) {
	var r reader
	g := newTestRing()
	g.tick(100)
	g.put(sample(2, 0, 101, 68, 0, 0, 0, 0, 0, 0, 0, 0))
	allocations := testing.AllocsPerRun(10, func() { r.read(&g.ring, nil, allTime, true) })
	if allocations != 0 || len(r.events) != 101 {
		t.Errorf("%v allocations for %d events", allocations, len(r.events))
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample(1, 5, 2, 7, 7), uint16(0))
	f.Add(sample(2, 0, 5, 68, 0, 0, 0, 0, 0, 0, 0, 0), uint16(3))
	f.Add(append(sample(5, 6), sample(3, 5, 20, 0, 0)...), uint16(4095))
	f.Add(sample(4, 5, 12, 3<<32), uint16(1))
	var r reader
	f.Fuzz(func(t *testing.T, b []byte, start uint16) {
		g := newTestRing()
		g.position = uint64(start) * wordSize
		g.put(b)
		events, _ := r.read(&g.ring, nil, allTime, true)
		const smallestRecord = 3 * wordSize
		if len(events) > len(b)/smallestRecord+1 {
			t.Fatalf("%d events from %d bytes", len(events), len(b))
		}
		for i, e := range events {
			if e.Kind == 0 || (i > 0 && e.Time < events[i-1].Time) {
				t.Fatalf("event %d is %+v", i, e)
			}
		}
	})
}
