package wait

import "github.com/takt/takt/internal/sysnum"

// setTimespec sets ts to t nanoseconds, which must not be negative. It divides by shifting, because code in syscall state must not
// divide 64-bit numbers (see package nosplit).
//
//go:nosplit
//go:norace
func setTimespec(ts *sysnum.Timespec, t int64) {
	// This is long division by 1e9. The seconds in an int64 of nanoseconds fit into 34 bits.
	sec := int64(0)
	for part, bit := int64(1e9<<33), int64(1<<33); bit > 0; part, bit = part>>1, bit>>1 {
		if t >= part {
			t -= part
			sec += bit
		}
	}
	ts.Sec = sec
	ts.Nsec = t
}
