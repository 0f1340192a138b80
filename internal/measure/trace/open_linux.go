package trace

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	stackDepth = 100 // the maximum frames in a kernel stack; the kernel allows 127 by default
	spareFiles = 64  // file descriptors left free for the rest of the program, plus as many again for every 8 CPUs

	initialPIDNamespace = 0xEFFFFFFC // PROC_PID_INIT_INO, the inode of the initial PID namespace
	bitWriteBackward    = 1 << 27    // the write_backward flag of perf_event_attr
)

// Open starts to record. It fails only if task switches and wake-ups cannot be recorded; [Recorder.Missing] lists anything else that
// is left out.
func Open(o Options) (*Recorder, error) {
	if len(o.Threads) != len(o.CPUs) && !o.Feed {
		return nil, fmt.Errorf("tracing %d CPUs needs as many threads, not %d", len(o.CPUs), len(o.Threads))
	}
	tracefs, err := openTracefs()
	if err != nil {
		return nil, withRemedy(fmt.Errorf("tracefs cannot be read or mounted: %w", err))
	}
	defer tracefs.Close()
	r := &Recorder{sleeps: len(o.Wakers) > 0}
	all := groups(runtime.GOARCH, o)
	points := []tracepoint{switches}
	if r.sleeps {
		points = append(points, wakeUps)
	}
	open := r.openScheduler
	if o.Feed {
		open = r.openFeed
		points = slices.Concat(points, feedPoints(runtime.GOARCH, ""), optionalFeedPoints)
	}
	for _, g := range all {
		points = append(points, g.points...)
	}
	defer preopen(tracefs.FS(), o.CPUs[0], points)()
	if o.Stacks {
		r.symbols, err = loadSymbols()
		if err != nil {
			r.noteMissing("Kernel stacks are not recorded: %v.", err)
		}
	}
	if err := open(tracefs.FS(), o); err != nil {
		return nil, errors.Join(withRemedy(err), r.Close())
	}
	if r.switchID, _, err = readFormat(tracefs.FS(), switches); err == nil {
		err = r.CheckVisible()
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	for _, g := range all {
		err := r.openGroup(tracefs.FS(), g)
		if err != nil && (!g.optional || !errors.Is(err, fs.ErrNotExist)) {
			r.noteMissing("The trace leaves out %s: %v.", g.what, err)
		}
	}
	if !slices.ContainsFunc(r.rings[0].sources, func(s source) bool { return s.stack }) {
		r.symbols = nil
	}
	if o.Feed {
		r.startFeed()
	}
	return r, nil
}

func (r *Recorder) noteMissing(format string, args ...any) {
	r.missing = append(r.missing, fmt.Sprintf(format, args...))
}

// openScheduler makes the rings, and opens the scheduler's tracepoints for task switches and wake-ups. With Options.Feed, openFeed is
// used instead.
func (r *Recorder) openScheduler(tracefs fs.FS, o Options) error {
	var namespace unix.Stat_t
	sameTIDs := unix.Stat("/proc/self/ns/pid", &namespace) == nil && namespace.Ino == initialPIDNamespace
	for i, thread := range o.Threads {
		g := &ring{cpu: o.CPUs[i], localTID: int32(thread), noTimerEntries: o.SkipTimerEntry && isX86(runtime.GOARCH)}
		if sameTIDs {
			g.globalTID = g.localTID
		}
		r.rings = append(r.rings, g)
	}
	f := filters{Options: o, sameTIDs: sameTIDs}
	if err := r.openRingOwners(tracefs, r.rings, switches, f.switches); err != nil {
		return err
	}
	if r.sleeps {
		for _, cpu := range o.Wakers {
			if slices.ContainsFunc(o.CPUs, func(measured int) bool { return measured != cpu }) {
				r.wakeRings = append(r.wakeRings, &ring{cpu: cpu})
			}
		}
		if err := r.openRingOwners(tracefs, r.wakeRings, wakeUps, f.remoteWakes); err != nil {
			return err
		}
	}
	if err := r.mapRings(maxRingSize, f.wakeRingSize()); err != nil || !r.sleeps {
		return err
	}
	fds, err := r.openTracepoint(tracefs, r.rings, wakeUps, f.localWakes)
	if err != nil {
		return err
	}
	return r.redirectToRings(fds)
}

// openRingOwners opens t on the CPU of each of rings, and makes that descriptor the owner of the ring's buffer.
func (r *Recorder) openRingOwners(tracefs fs.FS, rings []*ring, t tracepoint, filter func(*ring) string) error {
	fds, err := r.openTracepoint(tracefs, rings, t, filter)
	for i, fd := range fds {
		rings[i].fd = fd
	}
	return err
}

// openGroup adds the tracepoints of g to the ring of every measured CPU. On an error it adds none.
func (r *Recorder) openGroup(tracefs fs.FS, g group) (err error) {
	start, sources := len(r.fds), len(r.rings[0].sources)
	defer func() {
		if err != nil {
			closeInBackground(r.fds[start:])
			r.fds = r.fds[:start]
			for _, ring := range r.rings {
				ring.sources = ring.sources[:sources]
			}
		}
	}()
	for _, t := range g.points {
		if _, err := r.openTracepoint(tracefs, r.rings, t, func(*ring) string { return t.filter }); err != nil {
			return err
		}
	}
	if err := checkSpareFiles(r.fds[start:], len(r.rings)); err != nil {
		return err
	}
	return r.redirectToRings(r.fds[start:])
}

// redirectToRings sends the events of fds to the rings of the measured CPUs. fds are in the order of r.rings, repeated for each tracepoint.
func (r *Recorder) redirectToRings(fds []int) error {
	for i, fd := range fds {
		if err := unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, r.rings[i%len(r.rings)].fd); err != nil {
			return fmt.Errorf("joining the CPU's ring: %w", err)
		}
	}
	return nil
}

// checkSpareFiles returns an error if too few file descriptors remain under RLIMIT_NOFILE; see spareFiles. The kernel hands out the
// lowest free descriptor, so the values in fds tell how many are in use. cpus is the number of traced CPUs.
func checkSpareFiles(fds []int, cpus int) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	for _, fd := range fds {
		if uint64(fd+spareFiles+spareFiles*cpus/8) > limit.Cur {
			return fmt.Errorf("only %d files may be open; raise ulimit -n", limit.Cur)
		}
	}
	return nil
}

// openTracepoint opens t on the CPU of each of rings, with the expression that filter returns for that ring. It returns the
// descriptors, in the order of rings.
func (r *Recorder) openTracepoint(tracefs fs.FS, rings []*ring, t tracepoint, filter func(*ring) string) (fds []int, err error) {
	config, layout, err := readFormat(tracefs, t)
	if err != nil {
		return nil, err
	}
	s := source{tracepoint: t, layout: layout}
	s.stack = s.stack && r.symbols != nil
	for _, g := range rings {
		fd, err := unix.PerfEventOpen(s.attributes(config), -1, g.cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if err != nil {
			return nil, fmt.Errorf("perf_event_open of %s on CPU %d: %w", t.path, g.cpu, err)
		}
		r.fds = append(r.fds, fd)
		fds = append(fds, fd)
		setFilter(fd, filter(g))
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PERF_EVENT_IOC_ID, uintptr(unsafe.Pointer(&s.id)))
		if errno != 0 {
			return nil, fmt.Errorf("reading the ID of %s: %w", t.path, errno)
		}
		g.sources = append(g.sources, s)
	}
	return fds, nil
}

// attributes returns a perf_event_attr that requests only the data that decode needs. config is the tracepoint's ID.
func (s *source) attributes(config uint64) *unix.PerfEventAttr {
	a := &unix.PerfEventAttr{
		Type:        unix.PERF_TYPE_TRACEPOINT,
		Size:        unix.PERF_ATTR_SIZE_VER5,
		Config:      config,
		Sample:      1, // every event; at this period the kernel does not throttle a tracepoint
		Sample_type: unix.PERF_SAMPLE_IDENTIFIER | unix.PERF_SAMPLE_TIME,
		Bits:        bitWriteBackward | unix.PerfBitUseClockID | unix.PerfBitWatermark | unix.PerfBitExcludeCallchainUser,
		Wakeup:      math.MaxInt32, // bytes; the kernel lowers it to the ring's size, so it raises one irq_work for each wrap
		Clockid:     unix.CLOCK_MONOTONIC,
	}
	if s.hasThread() {
		a.Sample_type |= unix.PERF_SAMPLE_TID
	}
	if s.taskRecords {
		a.Bits |= unix.PerfBitContextSwitch | unix.PerfBitTask | unix.PerfBitMmap
		a.Bits |= unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitSampleIDAll
	}
	if s.site {
		a.Sample_type |= unix.PERF_SAMPLE_REGS_USER
		a.Sample_regs_user = userRegisters.mask()
	}
	if len(s.layout) > 0 {
		a.Sample_type |= unix.PERF_SAMPLE_RAW
	}
	if s.stack || s.kind == Tick {
		a.Sample_type |= unix.PERF_SAMPLE_CALLCHAIN
		a.Sample_max_stack = stackDepth
	}
	return a
}
