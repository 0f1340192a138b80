package load

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/rt"
)

// A workerFunc sets up a worker, which is the thread that runs a built-in load on one CPU. It returns the step that the worker
// repeats. size is the number of bytes to work on.
type workerFunc func(size int) (step func() error, err error)

// workerFuncs holds the workerFunc for each of [Kinds].
var workerFuncs = map[string]workerFunc{
	"cpu": compute, "memory": mapMemory, "cache": thrashCache, "disk": writeDisk, "syscall": callKernel,
}

// The workers of a load share totalBytes of memory or disk. Each gets enough to overflow a core's own caches.
const (
	totalBytes     = 256 << 20
	minWorkerBytes = 2 << 20
	maxWorkerBytes = 32 << 20
)

// startWorkers runs w on a pinned thread for each inherited CPU, because the kernel does not spread work over isolated CPUs. It
// returns each worker's CPU by thread ID. Errors are passed to fail.
func startWorkers(kind string, w workerFunc, fail func(error)) map[int]int {
	cpus, err := rt.InheritedCPUs()
	if err != nil {
		fail(err)
	}
	runtime.GOMAXPROCS(len(cpus) + 1) // the extra P runs the goroutines that notice when to exit
	var setUp sync.WaitGroup
	tids := make([]int, len(cpus))
	for i, cpu := range cpus {
		setUp.Add(1)
		go func() {
			step, err := w(min(max(totalBytes/len(cpus), minWorkerBytes), maxWorkerBytes))
			_, errPin := rt.LockThread(rt.Config{CPUs: rt.CPUSet{cpu}, Slack: 50 * time.Microsecond, Slice: -1})
			tids[i] = unix.Gettid()
			// The error is ignored: a worker makes load even without its name.
			_ = os.WriteFile("/proc/thread-self/comm", []byte(workerName(kind, cpu)), 0)
			setUp.Done()
			err = errors.Join(err, errPin)
			for err == nil {
				err = step()
			}
			fail(err)
		}()
	}
	setUp.Wait()
	pinned := map[int]int{}
	for i, tid := range tids {
		pinned[tid] = cpus[i]
	}
	return pinned
}

// workerName returns the name under which a worker shows as the culprit of a spike, such as load-cpu/1.
// The kernel would truncate a long name and lose the CPU number, so workerName shortens kind instead.
func workerName(kind string, cpu int) string {
	const maxBytes = 15 // TASK_COMM_LEN, without the terminating NUL
	name := "load-" + kind
	number := "/" + strconv.Itoa(cpu)
	return name[:min(len(name), maxBytes-len(number))] + number
}

// compute keeps a CPU busy with integer arithmetic, and touches almost no memory.
func compute(int) (func() error, error) {
	numbers := rand.NewPCG(1, 2)
	return func() error {
		for range 1 << 16 {
			numbers.Uint64()
		}
		return nil
	}, nil
}

// mapMemory maps, fills and unmaps size bytes. This causes page faults and TLB shootdowns, and uses memory bandwidth.
func mapMemory(size int) (func() error, error) {
	return func() error {
		b, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		if err != nil {
			return os.NewSyscallError("mmap", err)
		}
		clear(b[:size/2])
		copy(b[size/2:], b)
		return unix.Munmap(b)
	}, nil
}

func thrashCache(size int) (func() error, error) {
	b := make([]byte, size)
	return func() error {
		for range 1 << 16 {
			b[rand.IntN(size)]++
		}
		return nil
	}, nil
}

// writeDisk writes, syncs and reads back random blocks of an unlinked file. The file is in /var/tmp unless TMPDIR is set, because
// /tmp is often not on a disk.
func writeDisk(size int) (func() error, error) {
	f, err := os.CreateTemp(cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"), childName)
	if err != nil {
		return nil, err
	}
	block := make([]byte, 64<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(block)
	return func() error {
		at := int64(rand.IntN(size/len(block)) * len(block))
		_, errWrite := f.WriteAt(block, at)
		errSync := f.Sync()
		_ = unix.Fadvise(int(f.Fd()), at, int64(len(block)), unix.FADV_DONTNEED)
		_, errRead := f.ReadAt(block, at)
		time.Sleep(10 * time.Millisecond) // bounds the wear on flash, to 6 MB/s for each CPU
		return cmp.Or(errWrite, errSync, errRead)
	}, os.Remove(f.Name())
}

// callKernel makes system calls that exercise files, pipes, timers and the scheduler.
func callKernel(int) (func() error, error) {
	var stat unix.Stat_t
	b := make([]byte, 4096)
	return func() error {
		for range 100 {
			var pipe [2]int
			if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
				return os.NewSyscallError("pipe", err)
			}
			_, _ = unix.Write(pipe[1], b)
			_, _ = unix.Read(pipe[0], b)
			_ = unix.Close(pipe[0])
			_ = unix.Close(pipe[1])
			_ = unix.Stat("/proc/self", &stat)
		}
		return rt.Monotonic.SleepUntil(rt.Now().Add(20 * time.Microsecond))
	}, nil
}
