package isolate

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/rt"
)

// canSpawn says that a job can run in a child process on this system.
const canSpawn = true

// The child's descriptors.
const (
	requestsFD  = 3 + iota // a pipe from the parent
	messagesFD             // a pipe to the parent
	memoryFD               // the shared memory
	crashFD                // the runtime's crash output
	firstFileFD            // the first of Config.Files; the others follow
)

const (
	gracePeriod   = 5 * time.Second // how long a job has to end cleanly before it is killed
	drainTimeout  = time.Second     // how long to read a dead child's pipe, which a grandchild may hold open
	maxCrashBytes = 16 << 10        // how much crash output to report: enough for the cause and the first stacks
)

// A supervisor starts one child process, exchanges messages with it, and waits for it to exit.
type supervisor struct {
	execution
	cmd      *exec.Cmd
	requests *os.File     // the writing end of the pipe to the child
	messages *os.File     // the reading end of the pipe from the child
	crash    *os.File     // a memfd that receives the child's crash output
	release  func() error // gives the job's CPU back to this process
}

// spawn starts a child process that inherits files, and sends it req. A goroutine then supervises the child until it exits.
func spawn(ctx context.Context, req request, files []*os.File, h hooks) (*execution, error) {
	s := &supervisor{release: func() error { return nil }}
	s.started = make(chan struct{})
	s.outcome = make(chan outcome, 1)
	for _, f := range files {
		req.FileNames = append(req.FileNames, f.Name())
	}
	launched := make(chan error)
	go func() {
		// The kernel sends Pdeathsig when the thread that started the child ends, and Go ends a thread
		// whose goroutine returns while locked to it. So no other goroutine may run on this thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := s.start(&req, files); err != nil {
			s.memory.free()
			launched <- errors.Join(err, s.close())
			return
		}
		h.attach(s.memory, req.Layout)
		launched <- nil
		end := s.supervise(ctx, req, h.announce)
		if err := s.close(); err != nil {
			end.err = errors.Join(end.err, err)
		}
		s.outcome <- end
	}()
	return &s.execution, <-launched
}

// start starts the child. If the job needs exclusive CPUs, start reserves them, and stores them in req.Thread.CPUs.
func (s *supervisor) start(req *request, files []*os.File) error {
	if req.Thread.Exclusive || req.Thread.Priority > 0 {
		// The child inherits this process's narrowed affinity, which keeps the child's other threads off the reserved CPUs too.
		cpus, release, err := rt.Reserve(req.Thread.CPUs)
		if err != nil {
			return err
		}
		req.Thread.CPUs = cpus
		s.release = release
	}
	inherited, err := s.connect(req.Layout.Size)
	defer closeAll(inherited)
	if err != nil {
		return err
	}
	s.cmd = &exec.Cmd{
		Path:       "/proc/self/exe", // this very binary, even if its file has been replaced
		Args:       os.Args,          // for the program's init functions
		Env:        childEnvironment(len(files)),
		Stdout:     os.Stdout,
		Stderr:     os.Stderr,
		ExtraFiles: append(append(inherited, s.crash), files...),
		// In a process group of its own, the child does not get the terminal's Ctrl-C.
		// SIGKILL covers the time before monitorParent, when the job has not begun.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	}
	if err := s.cmd.Start(); err != nil {
		return fmt.Errorf("start its process: %w", err)
	}
	s.pid = s.cmd.Process.Pid
	return nil
}

func childEnvironment(files int) []string {
	env := append(os.Environ(), newMarker(files))
	// Under the race detector a process otherwise sleeps for a second before it exits.
	return append(env, "GORACE=atexit_sleep_ms=0 "+os.Getenv("GORACE"))
}

// connect creates the two pipes, size bytes of shared memory, and the crash file. It returns the files that the child inherits as
// requestsFD to memoryFD. Even with an error, it returns those that it has made, for the caller to close.
func (s *supervisor) connect(size int) (inherited []*os.File, err error) {
	var childEnd *os.File
	childEnd, s.requests, err = os.Pipe()
	if err != nil {
		return inherited, err
	}
	inherited = append(inherited, childEnd)
	s.messages, childEnd, err = os.Pipe()
	if err != nil {
		return inherited, err
	}
	inherited = append(inherited, childEnd)
	shared, err := newMemoryFile("takt-rings")
	if err != nil {
		return inherited, err
	}
	inherited = append(inherited, shared)
	if err := shared.Truncate(int64(size)); err != nil {
		return inherited, err
	}
	s.memory, err = mapMemory(int(shared.Fd()), size)
	if err != nil {
		return inherited, err
	}
	s.crash, err = newMemoryFile("takt-crash")
	return inherited, err
}

// newMemoryFile returns a file that has no path, and so cannot be left behind.
func newMemoryFile(name string) (*os.File, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), name), nil
}

// mapMemory maps size bytes of fd. It faults in every page at once, so that the job has no page fault when it
// first uses a part of a ring.
func mapMemory(fd, size int) (*memory, error) {
	bytes, err := unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
	if err != nil {
		return nil, fmt.Errorf("map %d bytes of shared memory: %w", size, err)
	}
	m := &memory{bytes: bytes, unmap: sync.OnceFunc(func() { _ = unix.Munmap(bytes) })}
	runtime.AddCleanup(m, func(unmap func()) { unmap() }, m.unmap) // for a Process that is dropped with values in its ring
	return m, nil
}

// supervise waits for the child to exit, and returns how it ended.
func (s *supervisor) supervise(ctx context.Context, req request, announce func(label, string)) outcome {
	gone := make(chan struct{})
	killed := make(chan bool, 1)
	last := make(chan *message, 1)
	go func() { killed <- s.control(ctx, req, gone) }()
	go func() { last <- s.readMessages(announce) }()
	errExit := s.cmd.Wait()
	close(gone)
	_ = s.messages.SetReadDeadline(time.Now().Add(drainTimeout))

	var end outcome
	final := <-last
	if final != nil {
		end.tasks = final.Tasks
		if final.Err != nil {
			end.err = final.Err
		}
		if final.Signal != "" && ctx.Err() == nil { // otherwise the whole program was told to end
			end.err = errors.Join(end.err, errors.New(final.Signal))
		}
	}
	end.died = final == nil
	switch {
	case <-killed && errExit != nil:
		end.err = errors.Join(end.err, fmt.Errorf("its process was killed, as it had not ended %v after it was told to", gracePeriod))
	case end.died || errExit != nil:
		end.err = errors.Join(end.err, fmt.Errorf("its process died: %v%s", s.cmd.ProcessState, s.crashOutput()))
	}
	return end
}

// control sends req to the child, and tells the child to stop when ctx ends. If gone is not closed within gracePeriod after that,
// control kills the child. It reports whether it did.
func (s *supervisor) control(ctx context.Context, req request, gone <-chan struct{}) (killed bool) {
	go func() { // a write may block on a child that is stuck; it fails if the child is dead
		requests := gob.NewEncoder(s.requests)
		_ = requests.Encode(req)
		select {
		case <-ctx.Done():
			_ = requests.Encode(request{})
		case <-gone:
		}
	}()
	select {
	case <-ctx.Done():
	case <-gone:
		return false
	}
	select {
	case <-time.After(gracePeriod):
		return s.cmd.Process.Kill() == nil
	case <-gone:
		return false
	}
}

// readMessages reads the child's messages, and returns the jobEnded message, or nil if it never came.
func (s *supervisor) readMessages(announce func(label, string)) *message {
	messages := gob.NewDecoder(s.messages)
	for {
		var m message
		if err := messages.Decode(&m); err != nil {
			return nil
		}
		switch m.Kind {
		case taskWrapped:
			announce(m.Label, m.Name)
		case jobStarted:
			close(s.started)
		case jobEnded:
			return &m
		}
	}
}

// crashOutput returns what the child's runtime wrote as it crashed, if it did.
func (s *supervisor) crashOutput() string {
	output, _ := io.ReadAll(io.NewSectionReader(s.crash, 0, maxCrashBytes))
	if len(output) == 0 {
		return ""
	}
	return ": " + strings.TrimSpace(string(output))
}

// close closes the parent's ends of the pipes and the crash file, and releases any reserved CPUs.
func (s *supervisor) close() error {
	closeAll([]*os.File{s.requests, s.messages, s.crash})
	return s.release()
}
