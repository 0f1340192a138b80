package rt

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/testenv"
)

// settingsUnder returns the thread's settings under c, and checks that they are undone.
func settingsUnder(t *testing.T, c Config, meanwhile func()) Settings {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before, procs := testenv.Must(ReadSettings()), runtime.GOMAXPROCS(0)
	undo := testenv.Must(LockThread(c))
	got := testenv.Must(ReadSettings())
	meanwhile()
	if err := errors.Join(undo(), undo()); err != nil {
		t.Fatal(err)
	}
	after := testenv.Must(ReadSettings())
	if !reflect.DeepEqual(before, after) || runtime.GOMAXPROCS(0) != procs {
		t.Errorf("was %+v with %d Ps, is now %+v with %d", before, procs, after, runtime.GOMAXPROCS(0))
	}
	return got
}

func TestZeroConfig(t *testing.T) {
	got := settingsUnder(t, Config{}, func() {})
	if got.Policy != Other || got.Slack != 1 || (got.Slice != 0 && got.Slice != 100*time.Microsecond) {
		t.Errorf("got %+v", got)
	}
}

func TestRealTime(t *testing.T) {
	testenv.RealTime(t)
	cpus := testenv.Must(InheritedCPUs())[:1]
	for _, policy := range []Policy{FIFO, RR} {
		got := settingsUnder(t, Config{Policy: policy, Priority: 7, CPUs: cpus}, func() {})
		if got.Policy != policy || got.Priority != 7 || !slices.Equal(got.CPUs, cpus) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestExclusive(t *testing.T) {
	testenv.CPUs(t, 2)
	all, procs := testenv.Must(InheritedCPUs()), runtime.GOMAXPROCS(0)
	last := all[len(all)-1]
	onLast := func() (tids []int) {
		for _, tid := range testenv.Must(threadIDs()) {
			cpus, _ := affinity(tid)
			if slices.Contains(cpus, last) {
				tids = append(tids, tid)
			}
		}
		return tids
	}
	settingsUnder(t, Config{Exclusive: true}, func() {
		got := onLast()
		if !slices.Equal(got, []int{unix.Gettid()}) || runtime.GOMAXPROCS(0) <= procs {
			t.Errorf("threads %v may run on CPU %d, with %d Ps", got, last, runtime.GOMAXPROCS(0))
		}
	})
	for _, tid := range testenv.Must(threadIDs()) {
		if cpus, err := affinity(tid); err == nil && !slices.Equal(cpus, all) {
			t.Errorf("thread %d was left on %v", tid, cpus)
		}
	}
}

func TestRefusalKeepsErrnoAndNamesRemedy(t *testing.T) {
	err := policyError(unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 80}, unix.EPERM)
	if !errors.Is(err, unix.EPERM) || !strings.Contains(err.Error(), "CAP_SYS_NICE") {
		t.Errorf("got %v", err)
	}
	if _, err := LockThread(Config{CPUs: CPUSet{60000}}); !errors.Is(err, unix.EINVAL) || !strings.Contains(err.Error(), "CPU 60000") {
		t.Errorf("got %v", err)
	}
}

func TestMaskPast1023(t *testing.T) {
	got := maskCPUs(cpuMask(CPUSet{3, 1030}))
	if got.String() != "3,1030" {
		t.Errorf("got %v", got)
	}
}

func TestSleepIsNeverShort(t *testing.T) {
	for _, clock := range []Clock{Monotonic, Boot, Realtime, TAI} {
		until := clock.Now().Add(2 * time.Millisecond)
		if err := clock.SleepUntil(until); err != nil || clock.Now() < until {
			t.Errorf("%v: woke %v early, %v", clock, until.Sub(clock.Now()), err)
		}
	}
	var ts unix.Timespec
	before, err, after := Now(), unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts), Now()
	if err != nil || Time(ts.Nano()) < before || Time(ts.Nano()) > after {
		t.Errorf("CLOCK_MONOTONIC read %d between %d and %d, %v", ts.Nano(), before, after, err)
	}
}

func TestHoldLatencyWritesFourBytes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cpu_dma_latency")
	if _, err := holdLatency(path, 0); !errors.Is(err, unix.ENOENT) {
		t.Errorf("without the device: %v", err)
	}
	_ = testenv.Must(os.Create(path)).Close()
	if err := testenv.Must(holdLatency(path, 0))(); err != nil || string(testenv.Must(os.ReadFile(path))) != "\x00\x00\x00\x00" {
		t.Errorf("wrote %q, %v", testenv.Must(os.ReadFile(path)), err)
	}
}
