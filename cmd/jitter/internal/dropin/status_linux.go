package dropin

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// A statusSignals receives SIGUSR1 and SIGUSR2, which ask cyclictest for its current figures.
type statusSignals chan os.Signal

func listenForStatus() statusSignals {
	signals := make(statusSignals, 2)
	signal.Notify(signals, unix.SIGUSR1, unix.SIGUSR2)
	return signals
}

// printStatus writes the current figures in answer to the signal got. For SIGUSR1 they go to standard error. For SIGUSR2 they go to
// a file in /dev/shm, which is removed when the run ends.
func (r *Run) printStatus(got os.Signal) {
	const rule = "#---------------------------\n"
	status := rule + "# cyclictest current status:\n" + r.summary(r.threads) + rule
	if got == unix.SIGUSR1 {
		_, _ = io.WriteString(r.Stderr, status)
		return
	}
	r.statusFile = fmt.Sprint("/dev/shm/cyclictest", os.Getpid())
	_ = os.Remove(r.statusFile) // anyone can put a symlink there, so the file must be new
	f, err := os.OpenFile(r.statusFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err == nil {
		_, err = f.WriteString(status)
		err = errors.Join(err, f.Close())
	}
	if err != nil {
		r.warn(err)
	}
}

func (r *Run) stopStatus(signals statusSignals) {
	signal.Stop(signals)
	if r.statusFile != "" {
		_ = os.Remove(r.statusFile)
	}
}

func machineName() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // fails only on bad arguments
	return unix.ByteSliceToString(name.Machine[:])
}
