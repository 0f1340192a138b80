package rt

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxCPU is the highest CPU number that is accepted. It allows eight times as many CPUs as Linux can be built for.
const maxCPU = 1<<16 - 1

// A CPUSet lists CPUs by number.
type CPUSet []int

// ParseCPUSet parses a CPU list such as "0,2-5". The result is sorted and has no duplicates. An empty list, which is how sysfs shows
// no CPUs, gives an empty set.
func ParseCPUSet(s string) (CPUSet, error) {
	if strings.TrimSpace(s) == "" {
		return nil, nil
	}
	var ranges [][2]int
	for part := range strings.SplitSeq(s, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		lo, errLo := strconv.ParseUint(strings.TrimSpace(from), 10, 16)
		hi, errHi := strconv.ParseUint(strings.TrimSpace(to), 10, 16)
		if errLo != nil || errHi != nil || lo > hi {
			return nil, fmt.Errorf("CPU list %q: %q is neither a CPU from 0 to %d nor a rising range; write it like 0,2-5", s, part, maxCPU)
		}
		ranges = append(ranges, [2]int{int(lo), int(hi)})
	}
	slices.SortFunc(ranges, func(a, b [2]int) int { return a[0] - b[0] })
	var set CPUSet
	next := 0
	for _, r := range ranges {
		for next = max(next, r[0]); next <= r[1]; next++ {
			set = append(set, next)
		}
	}
	return set, nil
}

// String returns the set in the form that [ParseCPUSet] reads.
func (s CPUSet) String() string {
	s = s.sorted()
	var parts []string
	for i := 0; i < len(s); i++ {
		first := s[i]
		for i+1 < len(s) && s[i+1] == s[i]+1 {
			i++
		}
		part := strconv.Itoa(first)
		if s[i] > first {
			part += "-" + strconv.Itoa(s[i])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}

// Without returns the CPUs of s that are not in other, in ascending order.
func (s CPUSet) Without(other CPUSet) CPUSet {
	other = other.sorted()
	return slices.DeleteFunc(s.sorted(), func(cpu int) bool {
		_, found := slices.BinarySearch(other, cpu)
		return found
	})
}

// sorted returns a sorted copy of s without duplicates.
func (s CPUSet) sorted() CPUSet { return slices.Compact(slices.Sorted(slices.Values(s))) }
