package ticker

import (
	"container/heap"
	"math"
	"math/bits"
	"time"

	"github.com/takt/takt/internal/grid"
)

// spreadGroups holds a loop's tasks with Task.Spread, in a group for each rate. The loop's thread alone uses it.
type spreadGroups map[Rate]*spreadGroup

// A spreadGroup spreads the tasks of one rate over their period. It gives each task the lowest number that is free, and that
// number determines the task's phase.
//
// The phase of task k, as a fraction of the period, is the fractional part of k times the golden ratio. For any
// number of tasks, every gap between phases is then below twice the mean gap. Any range of numbers, or every
// second number, is also evenly spread. So the remaining tasks need not move when other tasks are removed.
type spreadGroup struct {
	rate Rate        // the rate of the group's tasks, in lowest terms
	used int         // the numbers below this have been given out at some time
	free freeNumbers // the numbers below used that have been released
}

// A phaseSlot is a task's number in a spreadGroup, which determines its phase. group is nil if the task has no slot.
type phaseSlot struct {
	group  *spreadGroup
	number int
}

// acquire returns a free slot among the tasks of rate r.
func (groups *spreadGroups) acquire(r Rate) phaseSlot {
	r = r.inLowestTerms()
	s := (*groups)[r]
	if s == nil {
		if *groups == nil {
			*groups = spreadGroups{}
		}
		s = &spreadGroup{rate: r}
		(*groups)[r] = s
	}
	if len(s.free) == 0 {
		s.used++
		return phaseSlot{s, s.used - 1}
	}
	number := s.free[0]
	heap.Pop(&s.free)
	return phaseSlot{s, number}
}

// release frees slot, and deletes its group if no task is left there.
func (groups *spreadGroups) release(slot *phaseSlot) {
	s := slot.group
	if s == nil {
		return
	}
	s.free = append(s.free, slot.number)
	heap.Fix(&s.free, len(s.free)-1)
	if len(s.free) == s.used {
		delete(*groups, s.rate)
	}
	*slot = phaseSlot{}
}

// phase returns how far into the period the slot lies, in nanoseconds.
func (slot phaseSlot) phase() int64 {
	const goldenFraction = 0x9e3779b97f4a7c15 // 0.618…, the fractional part of the golden ratio, times 2^64
	phase, _ := bits.Mul64(uint64(slot.number)*goldenFraction, uint64(slot.group.rate.Offset(1)))
	return int64(phase)
}

// near reports whether r's period is within a tenth of other's.
func (r Rate) near(other Rate) bool { return math.Abs(r.period()/other.period()-1) <= 0.1 }

// period returns the time between two events, in nanoseconds.
func (r Rate) period() float64 { return float64(r.Per) / float64(r.N) }

func (r Rate) inLowestTerms() Rate {
	divisor := grid.GCD(r.N, int64(r.Per))
	return Rate{r.N / divisor, r.Per / time.Duration(divisor)}
}

// freeNumbers is a min-heap. Its users append and read the top directly, which avoids an allocation for the interface value.
type freeNumbers []int

func (f *freeNumbers) Len() int           { return len(*f) }
func (f *freeNumbers) Less(i, j int) bool { return (*f)[i] < (*f)[j] }
func (f *freeNumbers) Swap(i, j int)      { (*f)[i], (*f)[j] = (*f)[j], (*f)[i] }

func (f *freeNumbers) Push(x any) {
	number, _ := x.(int)
	*f = append(*f, number)
}

func (f *freeNumbers) Pop() any {
	*f = (*f)[:len(*f)-1]
	return nil
}
