package trace

import (
	"math/bits"
	"runtime"
)

// A registerSet has the numbers, as in the kernel's perf_regs.h, of the user-mode registers that give a Site.
type registerSet struct {
	ip, sp  int
	result  int // holds what a system call returns
	operand int // holds its first argument until then
}

// userRegisters is zero on an architecture for which they are not known.
var userRegisters = map[string]registerSet{
	"amd64":   {ip: 8, sp: 7, result: 0, operand: 5},
	"386":     {ip: 8, sp: 7, result: 0, operand: 1},
	"arm64":   {ip: 32, sp: 31, result: 0},
	"arm":     {ip: 15, sp: 13, result: 0},
	"riscv64": {ip: 0, sp: 2, result: 10, operand: 10},
}[runtime.GOARCH]

// mask returns the value for sample_regs_user.
func (r registerSet) mask() uint64 { return 1<<r.ip | 1<<r.sp | 1<<r.result | 1<<r.operand }

// read takes the registers of a sample from c. interrupted is as in Step, and operand as in Event.
func (r registerSet) read(c *cursor) (site Site, interrupted bool, operand uint64) {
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
	value := func(register int) uint64 { // they come in the order of their numbers
		return number(values[wordSize*bits.OnesCount64(r.mask()&(1<<register-1)):][:wordSize])
	}
	errno := -int32(value(r.result))
	return Site{IP: value(r.ip), SP: value(r.sp)}, errno == eintr || (errno >= firstRestart && errno <= lastRestart), value(r.operand)
}
