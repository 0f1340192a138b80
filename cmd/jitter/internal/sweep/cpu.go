package sweep

import "github.com/takt/takt/rt"

// DefaultCPU chooses the CPU to sweep: the last isolated one that the process inherited or
// else is allowed, since that is where the real work will run. Failing that, it is the last inherited one.
func DefaultCPU(isolated, inherited, allowed rt.CPUSet) rt.CPUSet {
	for _, usable := range []rt.CPUSet{inherited, allowed} {
		both := usable.Without(usable.Without(isolated))
		if len(both) > 0 {
			return both[len(both)-1:]
		}
	}
	return inherited[len(inherited)-1:]
}
