package rt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// journalDir is the directory of the journal, from which idle states are turned back on after a crash.
//
// The journal holds a claim for each call of Disable: a file that lists the idle states that the call needs off. The file lists only
// states that were on before takt changed them. The calling process keeps its file locked with flock, so an unlocked file is the
// claim of a dead process. A lock on the file named "lock" makes each change to the journal atomic.
const journalDir = "run/takt"

// A stateID identifies an idle state, by the CPU and Index of its [IdleState].
type stateID struct{ cpu, index int }

// Disable turns off the idle states of cpus that take longer than maxLatency to leave. A state comes back on once no caller, in this
// process or another, needs it off. A state that was off before stays off.
//
// The kernel keeps a state off even after the process has exited, so Disable first records under /run/takt what to undo. After a
// crash, [Idle.Restore] or the next Disable turns the states back on.
//
// Some cpuidle governors enter a state even though it is off. To check, see whether [IdleState.Entries] still rises.
func (i Idle) Disable(cpus CPUSet, maxLatency time.Duration) (undo func() error, err error) {
	var deep []IdleState
	for _, cpu := range cpus {
		deep = append(deep, slices.DeleteFunc(i.States(cpu), func(s IdleState) bool { return !s.Above(maxLatency) })...)
	}
	if len(deep) == 0 {
		return new(undos).Run, nil
	}
	var claim *os.File
	if err = os.MkdirAll(i.path(journalDir), 0o755); err == nil {
		_, err = i.withJournal(func(held map[stateID]bool) (err error) {
			claim, err = i.claim(deep, held)
			return err
		})
	}
	u := undos{func() error {
		if claim == nil {
			return nil
		}
		// A child that is between fork and exec shares the lock, so closing the file would not release the lock.
		errs := errors.Join(unix.Flock(int(claim.Fd()), unix.LOCK_UN), claim.Close())
		_, err := i.Restore()
		return errors.Join(errs, err)
	}}
	if err != nil {
		return nil, errors.Join(&SettingError{"idle states disabled", err, "run as root, with /sys and /run writable"}, u.Run())
	}
	return u.Run, nil
}

// claim lists the states in deep in a new file of the journal, locks that file, turns the states off, and returns the file. It skips
// a state that is off already, unless held says that a live claim lists it. If an error occurs after the file was created, claim
// returns the file too, for the caller to undo.
func (i Idle) claim(deep []IdleState, held map[stateID]bool) (*os.File, error) {
	var ours []stateID
	var text strings.Builder
	for _, s := range deep {
		now, err := os.ReadFile(i.file(s.CPU, s.Index, "disable"))
		if err == nil {
			err = unix.Access(i.file(s.CPU, s.Index, "disable"), unix.W_OK)
		}
		if err != nil {
			return nil, err
		}
		id := (stateID{s.CPU, s.Index})
		if held[id] || strings.TrimSpace(string(now)) == "0" {
			ours = append(ours, id)
			fmt.Fprintf(&text, "cpu%d state%d\n", id.cpu, id.index)
		}
	}
	file, err := os.CreateTemp(i.path(journalDir), "idle-")
	if err != nil {
		return nil, err
	}
	_, err = file.WriteString(text.String())
	err = errors.Join(err, unix.Flock(int(file.Fd()), unix.LOCK_EX))
	for _, id := range ours {
		if err == nil {
			err = i.set(id, "1\n")
		}
	}
	return file, err
}

// set writes value to the "disable" file of the state id.
func (i Idle) set(id stateID, value string) error {
	f, err := os.OpenFile(i.file(id.cpu, id.index, "disable"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}

// Restore turns back on the idle states that a dead process left off, and returns how many states it turned on. It leaves alone the
// states that a live process needs off.
func (i Idle) Restore() (restored int, err error) {
	claims, _ := filepath.Glob(i.path(journalDir) + "/idle-*")
	if len(claims) == 0 {
		return 0, nil
	}
	if restored, err = i.withJournal(func(map[stateID]bool) error { return nil }); err != nil {
		err = &SettingError{"the idle states listed in " + i.path(journalDir) + " restored", err, "run jitter restore as root"}
	}
	return restored, err
}

// withJournal locks the journal, undoes the claims of dead processes, and then calls next with the states that
// live claims hold. restored is how many states it turned back on.
func (i Idle) withJournal(next func(held map[stateID]bool) error) (restored int, err error) {
	// Only its owner can open the lock file, so no other user can block an undo.
	lock, err := os.OpenFile(i.path(journalDir+"/lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return 0, err
	}
	defer func() { _ = unix.Flock(int(lock.Fd()), unix.LOCK_UN) }()
	claims, _ := filepath.Glob(i.path(journalDir) + "/idle-*")
	held := map[stateID]bool{}
	dead := map[string][]stateID{}
	for _, name := range claims {
		states, live, err := readClaim(name)
		if err != nil {
			return 0, err
		}
		if !live {
			dead[name] = states
		}
		for _, id := range states {
			held[id] = held[id] || live
		}
	}
	for name, states := range dead {
		var errs error
		for _, id := range states {
			if held[id] {
				continue
			}
			err := i.set(id, "0\n")
			if err == nil {
				restored++
			} else if !i.cpuGone(id.cpu) {
				errs = errors.Join(errs, err)
			}
		}
		if errs == nil {
			errs = os.Remove(name)
		}
		err = errors.Join(err, errs)
	}
	if err == nil {
		err = next(held)
	}
	return restored, err
}

// cpuGone reports whether the CPU no longer has idle states, so that there is nothing to restore.
func (i Idle) cpuGone(cpu int) bool {
	_, err := os.Stat(i.path(fmt.Sprint("sys/devices/system/cpu/cpu", cpu, "/cpuidle")))
	return errors.Is(err, fs.ErrNotExist)
}

// readClaim returns the states that the journal's file name lists. live reports whether the file's owner still holds its lock.
func readClaim(name string) (states []stateID, live bool, err error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, false, err
	}
	defer f.Close()
	live = unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil
	text, err := os.ReadFile(name)
	for line := range strings.Lines(string(text)) {
		// Skip an incomplete line: claim turns states off only after it has written the whole file.
		var id stateID
		if _, err := fmt.Sscanf(line, "cpu%d state%d", &id.cpu, &id.index); err == nil && strings.HasSuffix(line, "\n") {
			states = append(states, id)
		}
	}
	return states, live, err
}
