package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/guest"
	"github.com/takt/takt/internal/testing/testenv"
)

func TestGuestCheckpointsSendTheMeasuredCPUNoShootdown(t *testing.T) {
	guest.Only(t)
	t.Setenv("TAKT_TEST_AS_COMMAND", "1")
	t.Setenv("TAKT_TEST_HURRY", "1")
	shootdowns := func() int {
		_, row, _ := strings.Cut(guest.Read(t, "/proc/interrupts"), "TLB:")
		return testenv.Must(strconv.Atoi(strings.Fields(row)[3]))
	}
	path := filepath.Join(t.TempDir(), "run.json")
	// With a long tail the thread is mostly running, and a CPU that is idle would be spared.
	guest.Start(t, testenv.Must(os.Executable()), "--cpus", "3", "--period", "2ms", "--spin", "1ms", "--duration", "1h", "--json", path)
	var written time.Time
	awaitCheckpoint := func() {
		guest.Await(t, "a checkpoint", func() bool {
			info, err := os.Stat(path)
			if err != nil || info.Size() == 0 || info.ModTime().Equal(written) {
				return false
			}
			written = info.ModTime()
			return true
		})
	}
	awaitCheckpoint()
	before := shootdowns()
	for range 30 {
		awaitCheckpoint()
	}
	after := shootdowns()
	if after > before+1 { // the kernel may send one of its own
		t.Errorf("CPU 3's count of shootdowns went from %d to %d", before, after)
	}
}
