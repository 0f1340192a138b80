package method

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

func TestPageFaultsAreBlamed(t *testing.T) {
	size := unix.Getpagesize()
	memory := testenv.Must(unix.Mmap(-1, 0, 5000*size, unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS))
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE)
	figures := account.New(1, false)
	config := rt.Config{CPUs: testenv.Must(rt.InheritedCPUs())[:1]}
	thread := newThread(&Process{Observe: true}, Spec{Config: config, Ring: figures.Ring}, ticker.Every(100e3))
	defer testenv.Must(rt.LockThread(config))() //nolint:errcheck // other tests check the undo
	thread.observe()
	testenv.Check(t, thread.finishSetup())
	defer thread.finishSampling()
	for page := range 5000 {
		memory[page*size] = 1
	}
	cycle := goCycle{periodic: periodic{thread}}
	cycle.serve(sample.Sample{Start: 5e6, Late: 5e6}, 0)
	figures.Ring.Drain(figures.Add)
	spike := figures.Spikes.Worst()[0]
	spike.Waited = 0 // any wait for the CPU meanwhile is noise
	got := cause.Explain(&spike)
	if got.Cause != result.CausePageFault {
		t.Errorf("%+v", got)
	}
}
