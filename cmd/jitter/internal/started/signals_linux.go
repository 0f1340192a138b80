package started

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// passedOn are the signals that people send to a program.
var passedOn = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM,
}

// cameFromTerminal reports whether a signal is that of a key, and both this process and the command are
// in their terminal's foreground. Then the command has had it too.
func cameFromTerminal(s syscall.Signal, command int) bool {
	if s != syscall.SIGINT && s != syscall.SIGQUIT {
		return false
	}
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(terminal)
	foreground, err := unix.IoctlGetUint32(terminal, unix.TIOCGPGRP)
	group, _ := unix.Getpgid(command) // one that has exited needs no signal
	return err == nil && int(foreground) == unix.Getpgrp() && int(foreground) == group
}
