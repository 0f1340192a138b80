package rt

import (
	"cmp"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"unsafe"
)

// Go's scavenger returns free heap pages to the kernel. The runtime has no switch for it, but the scavenger leaves the heap alone
// while the free pages are under a tenth of the pages in use (gcPaceScavenger). So [RetainHeap] allocates a [ballast], which counts
// as in use, and takes no RAM as long as nothing touches it.
const (
	// ballastSize is large enough for two purposes. 25 MiB of the heap may be free before the scavenger acts. And at GOGC=1, the
	// lowest setting, a small heap can still gather 2.5 MiB of garbage between collections.
	ballastSize = 256 << 20
	// ballastPieceSize is the size of each allocation of the ballast. In pieces, the ballast fits a 32-bit address space, and a
	// machine with little RAM grants it.
	ballastPieceSize = 16 << 20
	// prefaultBytes is how much free heap is faulted in for the program's next allocations. A large heap gets up to twice as much.
	prefaultBytes = 12 << 20
)

// A ballast is a large allocation that is never touched. GOGC and the memory limit are
// adjusted so that the collector runs as it would without the ballast. heap.Mutex guards the fields.
type ballast struct {
	pieces    []strings.Builder // the allocations; nil after drop
	original  gcSettings        // the settings from before the ballast, which drop restores
	requested gcSettings        // the settings that the program wants
	applied   gcSettings        // the settings in force: requested, adjusted for the ballast

	percent, limit replacedValue // GOGC and the memory limit as they were before the program last overwrote them
}

// A replacedValue records a setting as it was before the program last overwrote it: the value adjusted for the ballast (applied), and
// the value that the program had asked for (requested). The program may have read the adjusted value, and may write it back later.
type replacedValue struct{ applied, requested int64 }

// resolve returns the value that the program wants for a setting. requested is what it last asked for, applied is the
// adjusted value that was set instead, and current is the value in force. If the program has written an
// adjusted value back, it wants the requested value from which the adjusted value was derived.
func (r *replacedValue) resolve(requested, applied, current int64) int64 {
	switch {
	case current == applied:
		return requested
	case current == r.applied:
		return r.requested
	case applied != requested:
		*r = replacedValue{applied, requested}
	}
	return current
}

// gcSettings are the collector's two settings: percent is GOGC (negative for off), and limit is the memory limit in bytes.
type gcSettings struct{ percent, limit int64 }

// newBallast allocates a ballast, faults in some free heap, and keeps the collector's settings adjusted until [ballast.drop].
func newBallast() *ballast {
	b := &ballast{pieces: make([]strings.Builder, ballastSize/ballastPieceSize)}
	runtime.GC() // free an earlier ballast, which would count as live heap
	current, live := readGCSettings()
	b.original = current
	b.requested = current
	b.applied = current
	b.apply(gcSettings{-1, math.MaxInt64}) // turn the collector off, or each piece would start a collection
	for i := range b.pieces {
		b.pieces[i].Grow(ballastPieceSize) // unlike make, this never clears the memory
		b.pieces[i].WriteByte(0)           // an empty string has no address
	}
	growHeap(prefaultBytes + min(live/4, prefaultBytes))
	runtime.GC()
	b.adjust()
	// The scavenger's goal follows the change between two collections, so the goal settles only after a second one.
	runtime.GC()
	b.adjustAfterEachCollection()
	return b
}

// ranges returns the ballast's address ranges, in ascending order.
func (b *ballast) ranges() (all []mapping) {
	page := uintptr(os.Getpagesize())
	for i := range b.pieces {
		from := uintptr(unsafe.Pointer(unsafe.StringData(b.pieces[i].String()))) &^ (page - 1)
		all = append(all, mapping{from: from, to: from + ballastPieceSize})
	}
	slices.SortFunc(all, func(a, b mapping) int { return cmp.Compare(a.from, b.from) })
	return all
}

// adjustAfterEachCollection calls adjust after every collection until drop, from the cleanup of an unreachable object.
func (b *ballast) adjustAfterEachCollection() {
	runtime.AddCleanup(new(*byte), func(b *ballast) {
		heap.Lock()
		defer heap.Unlock()
		if b.pieces != nil {
			b.adjust()
			b.adjustAfterEachCollection()
		}
	}, b)
}

// adjust recomputes the collector's settings for the current size of the program's heap.
func (b *ballast) adjust() {
	live := b.readProgramChanges()
	b.apply(b.requested.withBallast(max(live-ballastSize, 0)))
}

// readProgramChanges records any change that the program has made to GOGC or the memory limit. It returns the live heap's size.
func (b *ballast) readProgramChanges() (live int64) {
	current, live := readGCSettings()
	b.requested.percent = b.percent.resolve(b.requested.percent, b.applied.percent, current.percent)
	b.requested.limit = b.limit.resolve(b.requested.limit, b.applied.limit, current.limit)
	b.applied = current
	return live
}

// apply puts s into force. Changing a setting stops the world, so apply skips a setting that has not changed.
func (b *ballast) apply(s gcSettings) {
	if s.limit != b.applied.limit {
		debug.SetMemoryLimit(s.limit)
	}
	if s.percent != b.applied.percent {
		debug.SetGCPercent(int(s.percent))
	}
	b.applied = s
}

// drop releases the ballast, and restores the collector's original settings.
func (b *ballast) drop() error {
	b.pieces = nil // this also stops adjustAfterEachCollection
	debug.SetMemoryLimit(b.original.limit)
	debug.SetGCPercent(int(b.original.percent))
	go runtime.GC() // the heap goal counts the ballast until the next collection; the caller need not wait for it
	return nil
}

// withBallast returns the settings that, with the ballast, allow at least as much garbage as s does without it.
// live is the size of the program's own live heap, in bytes.
func (s gcSettings) withBallast(live int64) gcSettings {
	const minHeap = 4 << 20 // the runtime paces a smaller heap as if it had this size
	if s.percent > 0 {
		garbage := float64(s.percent) * float64(max(live, minHeap))
		s.percent = int64(math.Ceil(garbage / float64(live+ballastSize)))
	}
	s.limit = min(s.limit, math.MaxInt64-ballastSize) + ballastSize
	return s
}

// readGCSettings returns the collector's current settings, and the size of the live heap in bytes, including any ballast.
func readGCSettings() (s gcSettings, live int64) {
	samples := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/gomemlimit:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return gcSettings{value(0), value(1)}, value(2)
}
