package sample

import (
	"fmt"
	"os"
	"syscall"
)

// An SMICounter counts the system management interrupts of one CPU. Only a thread pinned to that CPU may use the counter, because a read
// from another CPU would interrupt the measured CPU.
type SMICounter struct {
	file     *os.File
	fd       uintptr
	register [2]uint32     // the last value read from MSR_SMI_COUNT; the count is in the low half
	baseline uint32        // the count at the last Reset
	failure  syscall.Errno // the error of the last read that failed; 0 if none did
}

// OpenSMICounter opens the CPU's msr device, which is at path.
func OpenSMICounter(path string) (*SMICounter, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("the SMI counter needs an x86 processor, the msr module and root: %w", err)
	}
	c := &SMICounter{file: file, fd: file.Fd()}
	c.Reset()
	if c.failure != 0 {
		_ = file.Close() // it was only read
		return nil, fmt.Errorf("the SMI counter is not supported on this processor: %w", c.failure)
	}
	return c, nil
}

// Reset starts the count again.
//
//go:nosplit
//go:norace
func (c *SMICounter) Reset() {
	c.read()
	c.baseline = c.register[0]
}

// Count returns the number of SMIs since Reset.
//
//go:nosplit
//go:norace
func (c *SMICounter) Count() uint32 {
	c.read()
	return c.register[0] - c.baseline
}

// Close closes the device. It returns an error if any read failed, as the count may then be too low.
func (c *SMICounter) Close() error {
	_ = c.file.Close() // it was only read
	if c.failure != 0 {
		return fmt.Errorf("reading the SMI counter: %w", c.failure)
	}
	return nil
}
