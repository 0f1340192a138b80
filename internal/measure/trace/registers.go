package trace

import (
	"math/bits"
	"runtime"
)

// A registerSet holds the numbers, as in the kernel's perf_regs.h, of the user-mode registers that are recorded with an event. They
// give its [Site] and its SyscallArg.
type registerSet struct {
	ip, sp     int // the instruction pointer and the stack pointer
	result     int // the register in which a system call returns its result
	syscallArg int // the register that holds a system call's first argument until the call returns
}

// userRegisters is the registerSet of this architecture. It is zero on an architecture that is not listed.
var userRegisters = map[string]registerSet{
	"amd64":   {ip: 8, sp: 7, result: 0, syscallArg: 5},
	"386":     {ip: 8, sp: 7, result: 0, syscallArg: 1},
	"arm64":   {ip: 32, sp: 31, result: 0},
	"arm":     {ip: 15, sp: 13, result: 0},
	"riscv64": {ip: 0, sp: 2, result: 10, syscallArg: 10},
}[runtime.GOARCH]

// mask returns the value for sample_regs_user.
func (r registerSet) mask() uint64 { return 1<<r.ip | 1<<r.sp | 1<<r.result | 1<<r.syscallArg }

// read decodes the user-mode registers of a perf sample at c. It returns where the thread entered the kernel, whether a signal has
// interrupted its system call, and that call's first argument. All are zero if the sample has no user-mode registers.
func (r registerSet) read(c *cursor) (site Site, interrupted bool, syscallArg uint64) {
	const (
		// These are the errors with which a signal ends a system call: EINTR, and ERESTARTSYS to ERESTART_RESTARTBLOCK.
		eintr, firstRestart, lastRestart = 4, 512, 516
	)
	if c.number(wordSize) == 0 { // PERF_SAMPLE_REGS_ABI_NONE
		return Site{}, false, 0
	}
	values := c.take(uint64(bits.OnesCount64(r.mask())) * wordSize)
	if values == nil {
		return Site{}, false, 0
	}
	value := func(register int) uint64 { // the values are stored in order of register number
		return number(values[wordSize*bits.OnesCount64(r.mask()&(1<<register-1)):][:wordSize])
	}
	errno := -int32(value(r.result))
	return Site{IP: value(r.ip), SP: value(r.sp)}, errno == eintr || (errno >= firstRestart && errno <= lastRestart), value(r.syscallArg)
}
