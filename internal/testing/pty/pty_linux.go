package pty

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Open returns the two ends of a new pseudo-terminal that passes bytes unchanged: device is the master, and port is the slave.
// Other programs open the port by its Name, as they would a serial port.
func Open() (device, port *os.File, err error) {
	if device, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		return nil, nil, err
	}
	var number uint32
	raw, err := device.SyscallConn()
	if err == nil {
		var errs [3]error
		err = raw.Control(func(fd uintptr) {
			errs[0] = unix.IoctlSetPointerInt(int(fd), unix.TIOCSPTLCK, 0)
			rawMode := unix.Termios{Cflag: unix.CS8 | unix.CREAD | unix.B115200}
			rawMode.Cc[unix.VMIN] = 1 // a read waits for one byte
			errs[1] = unix.IoctlSetTermios(int(fd), unix.TCSETS, &rawMode)
			number, errs[2] = unix.IoctlGetUint32(int(fd), unix.TIOCGPTN)
		})
		err = errors.Join(err, errors.Join(errs[:]...))
	}
	if err == nil {
		port, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		return nil, nil, errors.Join(err, device.Close())
	}
	return device, port, nil
}
