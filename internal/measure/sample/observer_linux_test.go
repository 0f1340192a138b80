package sample

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func TestObserverSeesPageFaults(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	size := unix.Getpagesize()
	memory, err := unix.Mmap(-1, 0, 100*size, unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE)
	o := OpenObserver()
	defer o.Close()
	for page := range 100 {
		memory[page*size] = 1
	}
	s := Sample{Late: 1e6}
	o.Observe(&s)
	if s.Faults < 100 {
		t.Errorf("%+v", s.Evidence)
	}
	o.Observe(&s)
	if s.Faults >= 100 {
		t.Errorf("the next cycle has %+v", s.Evidence)
	}
}
