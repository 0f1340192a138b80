package rt

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/testenv"
)

// needLocking asks the kernel itself, so that a fault in LockMemory cannot cause the skip.
func needLocking(t *testing.T) {
	if err := unix.Mlockall(unix.MCL_CURRENT | unix.MCL_ONFAULT); err != nil {
		if _, err := LockMemory(); err == nil {
			t.Fatal("LockMemory claims what the kernel refuses")
		}
		t.Skipf("locking memory needs CAP_IPC_LOCK: %v", err)
	}
	testenv.Check(t, unix.Munlockall())
	t.Cleanup(func() { testenv.Check(t, unix.Munlockall()) })
}

func lockedKB() string {
	_, rest, _ := strings.Cut(string(testenv.Must(os.ReadFile("/proc/self/status"))), "VmLck:")
	return strings.Fields(rest)[0]
}

func mapMiB(t *testing.T) []byte {
	b := testenv.Must(unix.Mmap(-1, 0, 1<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS))
	t.Cleanup(func() { testenv.Check(t, unix.Munmap(b)) })
	return b
}

func lockOf(b []byte) lockMode {
	for _, m := range mappings() {
		at := uintptr(unsafe.Pointer(&b[0]))
		if m.from <= at && at < m.to {
			return m.mode
		}
	}
	return -1
}

func TestLockMemoryIsUndoneByItsLastHolder(t *testing.T) {
	needLocking(t)
	first, second := testenv.Must(LockMemory()), testenv.Must(LockMemory())
	if err := first(); err != nil || lockedKB() == "0" {
		t.Errorf("unlocked with one holder left: %v", err)
	}
	if err := second(); err != nil || lockedKB() != "0" {
		t.Errorf("%s kB are still locked: %v", lockedKB(), err)
	}
}

func TestLockMemoryKeepsTheProgramsLocks(t *testing.T) {
	needLocking(t)
	before, meanwhile := mapMiB(t), mapMiB(t)
	testenv.Check(t, unix.Mlock(before))
	undo := testenv.Must(LockMemory())
	testenv.Check(t, unix.Mlock(meanwhile))
	testenv.Check(t, undo())
	if lockOf(before) != lockedAtOnce || lockOf(meanwhile) != lockedAtOnce || lockedKB() != "2048" {
		t.Errorf("the locks are %v and %v, of %s kB", lockOf(before), lockOf(meanwhile), lockedKB())
	}
}

func TestLockMemoryKeepsTheProgramsMlockall(t *testing.T) {
	needLocking(t)
	for _, tt := range []struct {
		flags      int
		old, fresh lockMode
	}{
		{unix.MCL_CURRENT | unix.MCL_ONFAULT, lockedOnFault, unlocked},
		{unix.MCL_CURRENT | unix.MCL_FUTURE | unix.MCL_ONFAULT, lockedOnFault, lockedOnFault},
		{unix.MCL_FUTURE, unlocked, lockedAtOnce},
	} {
		old := mapMiB(t)
		testenv.Check(t, unix.Mlockall(tt.flags))
		undo := testenv.Must(LockMemory())
		if lockOf(old) == unlocked {
			t.Errorf("flags %d: not locked", tt.flags)
		}
		testenv.Check(t, undo())
		fresh := mapMiB(t)
		if lockOf(old) != tt.old || lockOf(fresh) != tt.fresh {
			t.Errorf("%+v: old memory has %v, and fresh memory %v", tt, lockOf(old), lockOf(fresh))
		}
		testenv.Check(t, unix.Munlockall())
	}
}

func metric(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

var garbage []byte

func TestRetainHeapHandsNothingBackAndStaysFlat(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(20))
	undo := testenv.Must(RetainHeap())
	defer func() { testenv.Check(t, undo()) }()
	held := func() int64 {
		return metric("/memory/classes/total:bytes") - metric("/memory/classes/heap/released:bytes")
	}
	first, peak := held(), int64(0)
	for range 8 { // bursts, as checkpoints make
		garbage = make([]byte, 6<<20)
		garbage = nil
		for range 3 {
			runtime.GC()
			time.Sleep(10 * time.Millisecond) // the scavenger's turn
			peak = max(peak, held())
			if held() < peak-512<<10 {
				t.Fatalf("%d bytes were handed back", peak-held())
			}
		}
	}
	for range 1000 {
		garbage = make([]byte, 100<<10)
		time.Sleep(10 * time.Microsecond)
	}
	grown := held() - first
	if grown > 50<<20 {
		t.Errorf("100 MB of garbage grew the heap by %d bytes", grown)
	}
}

func TestRetainHeapIsUndone(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(150))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(200 << 20))
	hugePages := testenv.Must(unix.PrctlRetInt(unix.PR_GET_THP_DISABLE, 0, 0, 0, 0))
	undo := testenv.Must(RetainHeap())
	room := metric("/gc/heap/goal:bytes") - metric("/gc/heap/live:bytes")
	if room < 4<<20 || room > 50<<20 {
		t.Errorf("there is room for %d bytes of garbage", room)
	}
	testenv.Check(t, undo())
	runtime.GC()
	restored, kept := readGCSettings()
	if restored != (gcSettings{150, 200 << 20}) || kept > ballastSize/4 {
		t.Errorf("the pace is %+v, with %d bytes live", restored, kept)
	}
	now := testenv.Must(unix.PrctlRetInt(unix.PR_GET_THP_DISABLE, 0, 0, 0, 0))
	if now != hugePages {
		t.Error("huge pages are still off")
	}

	undo = testenv.Must(RetainHeap())
	debug.SetGCPercent(300)
	testenv.Check(t, undo())
	pace, _ := readGCSettings()
	if pace.percent != 150 {
		t.Errorf("GOGC is %d, though RetainHeap found 150", pace.percent)
	}
}

func TestRetainHeapBesideAProgramThatWritesItsSettingsBack(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(150))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(200 << 20))
	want := gcSettings{150, 200 << 20}
	undo := testenv.Must(RetainHeap())
	adjust := func() gcSettings { // as after a collection
		heap.Lock()
		defer heap.Unlock()
		heap.ballast.adjust()
		return heap.ballast.requested
	}
	heap.Lock() // so that no adjustment comes between the two
	percent, limit := debug.SetGCPercent(-1), debug.SetMemoryLimit(math.MaxInt64)
	heap.Unlock()
	adjust()
	heap.Lock()
	debug.SetGCPercent(percent)
	debug.SetMemoryLimit(limit)
	heap.Unlock()
	own := adjust()
	runtime.GC() // its adjustment races with the undo
	testenv.Check(t, undo())
	runtime.GC()
	restored, _ := readGCSettings()
	if own != want || restored != want {
		t.Errorf("the pace followed %+v, and is %+v afterwards", own, restored)
	}
}

func TestBallastLeavesTheSameRoomForGarbage(t *testing.T) {
	for _, live := range []int64{4 << 20, 100 << 20, 10 << 30} {
		p := gcSettings{100, math.MaxInt64}.withBallast(live)
		onePercent := (live + ballastSize) / 100
		if (p.percent+1)*onePercent < live || (p.percent-1)*onePercent > live || p.limit != math.MaxInt64 {
			t.Errorf("%d bytes live: %+v", live, p)
		}
	}
	p := (gcSettings{-1, 1}).withBallast(0)
	if p != (gcSettings{-1, 1 + ballastSize}) {
		t.Errorf("with GOGC off: %+v", p)
	}
}

func TestWrittenPagesKeepTheirBytesAndDoNotFault(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	faults := func() int64 {
		var u unix.Rusage
		testenv.Check(t, unix.Getrusage(unix.RUSAGE_THREAD, &u))
		return int64(u.Minflt)
	}
	for name, write := range map[string]func(from, size uintptr){"now": writePages, "before 5.14": addZeroToPages} {
		b := mapMiB(t)
		b[0] = 7
		write(uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)))
		kept, before := b[0] == 7 && b[len(b)/2] == 0, faults()
		fill(b)
		pages := int64(len(b) / os.Getpagesize())
		if !kept || faults()-before > pages/2 {
			t.Errorf("%s: bytes kept: %v; %d faults", name, kept, faults()-before)
		}
	}
}

// fill is hidden from the race detector, whose own records would fault.
//
//go:norace
func fill(b []byte) {
	for i := range b {
		b[i] = 1
	}
}
