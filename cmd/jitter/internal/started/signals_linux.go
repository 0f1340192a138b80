package started

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// forwardedSignals are the signals that jitter passes on to the command: those that users send to control a program.
var forwardedSignals = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM,
}

// cameFromTerminal reports whether s probably came from Ctrl-C or Ctrl-\, in which case the command, process pid, has received s
// too. That is assumed if both this process and the command are in their terminal's foreground process group.
func cameFromTerminal(s syscall.Signal, pid int) bool {
	if s != syscall.SIGINT && s != syscall.SIGQUIT {
		return false
	}
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(terminal)
	foreground, err := unix.IoctlGetUint32(terminal, unix.TIOCGPGRP)
	group, _ := unix.Getpgid(pid) // a command that has exited needs no signal
	return err == nil && int(foreground) == unix.Getpgrp() && int(foreground) == group
}
