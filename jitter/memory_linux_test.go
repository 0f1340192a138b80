package jitter

import (
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testenv"
	"github.com/takt/takt/ticker"
)

func TestMeasureKeepsTheProgramsLock(t *testing.T) {
	own := testenv.Must(unix.Mmap(-1, 0, 1<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS))
	defer func() { testenv.Check(t, unix.Munmap(own)) }()
	if err := unix.Mlock(own); err != nil {
		t.Skipf("needs to lock 1 MiB: %v", err)
	}
	testenv.Must(Measure(t.Context(), Config{Rate: ticker.Every(time.Millisecond), Duration: 10 * time.Millisecond}))
	_, rest, _ := strings.Cut(string(testenv.Must(os.ReadFile("/proc/self/status"))), "VmLck:")
	locked := strings.Fields(rest)[0]
	if locked != "1024" {
		t.Errorf("%s kB are locked", locked)
	}
}
