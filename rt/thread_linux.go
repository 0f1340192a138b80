package rt

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/sched"
	"github.com/takt/takt/internal/sysnum"
)

// minSlice is the shortest scheduler slice that Linux grants.
const minSlice = 100 * time.Microsecond

// LockThread locks the calling goroutine to its thread, and applies c to that thread. If LockThread returns an error, nothing stays
// changed.
//
// The same goroutine must call undo, which restores the thread's settings and unlocks the goroutine. If the kernel refuses to
// restore a setting, the goroutine stays locked, so that the runtime ends the thread instead of reusing it.
//
// Set [Config.Exclusive] for a real-time thread that runs Go code. On a shared CPU, such a thread can spin waiting for a runtime
// thread that it has itself preempted.
func LockThread(c Config) (undo func() error, err error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if err := sysnum.Check(); err != nil {
		return nil, err
	}
	// Locking first makes the runtime clone new threads from a thread with unaltered settings.
	runtime.LockOSThread()
	var steps undos
	done := false
	undo = func() error {
		if done {
			return nil
		}
		done = true
		if err := steps.Run(); err != nil {
			return err
		}
		runtime.UnlockOSThread()
		return nil
	}
	// The policy is applied last, and so undone first, for two reasons. Changing affinities can stop the world,
	// which a real-time thread should not do. And leaving a real-time policy resets the slack.
	for _, apply := range []func(Config, *undos) error{place, setSlack, setPolicy} {
		if err := apply(c, &steps); err != nil {
			return nil, errors.Join(err, undo())
		}
	}
	return undo, nil
}

// ReadSettings returns the calling thread's settings, as the kernel reports them. The calling goroutine should be locked to its
// thread.
func ReadSettings() (Settings, error) {
	attr, errAttr := readAttr()
	slack, errSlack := readSlack()
	cpus, errCPUs := affinity(0)
	if err := errors.Join(errAttr, errSlack, errCPUs); err != nil {
		return Settings{}, err
	}
	s := Settings{
		TID: unix.Gettid(), Policy: policyOf(attr), Priority: int(attr.Priority),
		Nice: int(attr.Nice), CPUs: cpus, Slack: slack,
	}
	if !s.Policy.RealTime() {
		s.Slice = time.Duration(attr.Runtime)
	}
	return s, nil
}

func policyOf(attr unix.SchedAttr) Policy { return Policy(sched.PolicyName(attr.Policy)) }

func readSlack() (time.Duration, error) {
	ns, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	if err != nil {
		return 0, fmt.Errorf("read the timer slack: %w", err)
	}
	return time.Duration(ns), nil
}

func writeSlack(d time.Duration) error {
	if err := unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(d), 0, 0, 0); err != nil {
		return &SettingError{fmt.Sprintf("timer slack %v", d), err, "allow prctl in the sandbox's system call filter"}
	}
	return nil
}

// setSlack applies c.Slack to the calling thread, and pushes the undo onto u.
func setSlack(c Config, u *undos) error {
	before, err := readSlack()
	if err != nil {
		return err
	}
	// The kernel takes 0 to mean its default of 50 µs, so the minimum is 1 ns.
	if err := writeSlack(max(c.Slack, 1)); err != nil {
		return err
	}
	*u = append(*u, func() error { return writeSlack(before) })
	return nil
}

// readAttr returns the calling thread's scheduling attributes, with no flag but RESET_ON_FORK.
func readAttr() (unix.SchedAttr, error) {
	attr, err := unix.SchedGetAttr(0, 0)
	if err != nil {
		return unix.SchedAttr{}, fmt.Errorf("read the scheduling policy: %w", err)
	}
	attr.Flags &= unix.SCHED_FLAG_RESET_ON_FORK
	return *attr, nil
}

// setPolicy applies the policy, priority and slice of c to the calling thread, and pushes the undo onto u. If only the slice was to
// change, a refusal by the kernel is not an error.
func setPolicy(c Config, u *undos) error {
	before, err := readAttr()
	if err != nil {
		return err
	}
	want := before
	required := c.Priority > 0 || (c.Policy == Other && before.Policy != unix.SCHED_NORMAL)
	switch {
	case c.Priority > 0:
		// With RESET_ON_FORK a process started from this thread is an ordinary one.
		want = unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: uint32(c.Priority), Flags: unix.SCHED_FLAG_RESET_ON_FORK}
		if c.Policy == RR {
			want.Policy = unix.SCHED_RR
		}
	case required || (before.Policy == unix.SCHED_NORMAL && c.Slice >= 0):
		// sched_getattr hides the nice value of a real-time thread.
		const niceBase = 20 // the getpriority system call returns 20 minus the nice value
		inverted, err := unix.Getpriority(unix.PRIO_PROCESS, 0)
		if err != nil {
			return fmt.Errorf("read the nice value: %w", err)
		}
		want = unix.SchedAttr{Policy: unix.SCHED_NORMAL, Nice: int32(niceBase - inverted), Flags: before.Flags}
		if c.Slice >= 0 {
			want.Runtime = uint64(cmp.Or(c.Slice, minSlice))
		}
	default:
		return nil
	}
	if err := unix.SchedSetAttr(0, &want, 0); err == nil {
		*u = append(*u, func() error { return restoreAttr(before) })
		if want.Policy == unix.SCHED_NORMAL && required {
			return writeSlack(max(c.Slack, 1)) // the change of policy has reset the slack
		}
	} else if required {
		return policyError(want, err)
	}
	return nil
}

// restoreAttr gives the calling thread the scheduling attributes before.
func restoreAttr(before unix.SchedAttr) error {
	// sched_getattr does not tell the default slice from a slice that was set explicitly, so try the default first.
	attr := before
	if attr.Policy != unix.SCHED_DEADLINE {
		attr.Runtime = 0
	}
	err := unix.SchedSetAttr(0, &attr, 0)
	if errors.Is(err, unix.EPERM) {
		// Clearing RESET_ON_FORK needs CAP_SYS_NICE, so keep the flag. It has no effect on an ordinary thread.
		attr.Flags |= unix.SCHED_FLAG_RESET_ON_FORK
		err = unix.SchedSetAttr(0, &attr, 0)
	}
	now, _ := readAttr()
	if err == nil && now.Runtime != before.Runtime {
		attr.Runtime = before.Runtime
		err = unix.SchedSetAttr(0, &attr, 0)
	}
	if err != nil {
		return fmt.Errorf("restore the scheduling policy: %w", err)
	}
	return nil
}

// policyError returns the [SettingError] for the attributes want, which the kernel refused with err.
func policyError(want unix.SchedAttr, err error) error {
	e := &SettingError{Setting: "SCHED_" + strings.ToUpper(string(policyOf(want))), Err: err}
	if want.Priority == 0 {
		e.Remedy = "start the program without chrt, or grant CAP_SYS_NICE"
		return e
	}
	e.Setting += fmt.Sprintf(" priority %d", want.Priority)
	e.Remedy = fmt.Sprintf("run as root, grant CAP_SYS_NICE or raise ulimit -r to %d", want.Priority)
	if unix.Geteuid() == 0 {
		e.Remedy = "grant CAP_SYS_NICE and real-time runtime in the cgroup; in Docker, --cap-add SYS_NICE and --cpu-rt-runtime"
	}
	return e
}
