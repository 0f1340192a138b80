package rt

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
)

// A placement decides where the process's threads run. Every pin and confinement
// goes through the one placement of the process, which derives each thread's
// affinity from the claims in force. So claims can be undone in any order.
type placement struct {
	// The kernel, or a fake of it.
	threads func() ([]int, error)
	get     func(tid int) (CPUSet, error)
	set     func(tid int, cpus CPUSet) error
	allowed func() (CPUSet, error)
	mainTID int

	claims       []*claim
	base         CPUSet         // the process's CPUs before the first claim
	baseIsCpuset bool           // base was all that the cpuset allowed
	originals    map[int]CPUSet // by thread ID, the affinity that each moved thread had before
	assigned     []CPUSet       // the sets that base has been narrowed to; new threads inherit these
}

// everyCPU, as an affinity, leaves a thread to its cpuset. The kernel remembers the CPUs
// that were asked for, so a thread that is given a list does not gain CPUs that are later added to its cpuset.
var everyCPU CPUSet

const cpuRemedy = "choose CPUs that are online and in the process's cpuset"

// noThread is the tid of an exclusive claim whose CPUs are for another process.
const noThread = -1

// A claim pins thread tid to cpus or, with tid 0, confines all unpinned threads.
type claim struct {
	tid       int
	cpus      CPUSet
	exclusive bool
}

func (p *placement) add(c *claim) (err error) {
	if len(p.claims) == 0 {
		if p.base, err = p.get(p.mainTID); err != nil {
			return err
		}
		allowed, err := p.allowed()
		if err != nil {
			return err
		}
		p.originals = map[int]CPUSet{}
		p.assigned = nil
		p.baseIsCpuset = slices.Equal(p.base, allowed)
	}
	p.recordAssigned()
	if c.exclusive {
		free := p.narrow(p.base)
		if len(c.cpus) == 0 && len(free) > 1 {
			c.cpus = free[len(free)-1:]
		} else if len(c.cpus) == 0 {
			c.cpus = p.base[len(p.base)-1:]
		}
		if len(free.Without(c.cpus)) == 0 {
			return &SettingError{
				fmt.Sprintf("CPU %v exclusively", c.cpus), errors.New("the rest of the program would have no CPU"),
				"leave it one: name fewer CPUs, or ask for neither an exclusive CPU nor a real-time priority",
			}
		}
	}
	p.claims = append(p.claims, c)
	if err := errors.Join(p.pinAndVerify(c), p.apply(c)); err != nil {
		return errors.Join(err, p.remove(c))
	}
	return nil
}

// pinAndVerify pins the claim's thread and reads the result back, because the kernel
// silently drops the CPUs that it does not allow.
func (p *placement) pinAndVerify(c *claim) error {
	if c.tid == 0 || c.tid == noThread {
		return nil
	}
	if _, err := p.original(c.tid); err != nil {
		return err
	}
	err := p.set(c.tid, c.cpus)
	refused := c.cpus
	if err == nil {
		got, errGet := p.get(c.tid)
		refused = c.cpus.Without(got)
		if errGet != nil || len(refused) == 0 {
			return errGet
		}
		err = syscall.EINVAL
	}
	return &SettingError{fmt.Sprintf("CPU %v", refused), err, cpuRemedy}
}

// recordAssigned records the affinities that the unpinned threads have now, since new threads
// inherit them. If the cpuset has changed, these affinities differ from the affinities that were set.
func (p *placement) recordAssigned() {
	_, moved := p.originals[p.mainTID]
	if !moved {
		p.originals[p.mainTID] = p.base
	}
	for tid, original := range p.originals {
		if !slices.Equal(original, p.base) || slices.ContainsFunc(p.claims, func(c *claim) bool { return c.tid == tid }) {
			continue
		}
		if now, err := p.get(tid); err == nil && !p.isAssigned(now) {
			p.assigned = append(p.assigned, now)
		}
	}
}

func (p *placement) remove(c *claim) error {
	p.recordAssigned()
	p.claims = slices.DeleteFunc(p.claims, func(other *claim) bool { return other == c })
	return p.apply(c)
}

// apply moves the threads that adding or removing c concerns.
func (p *placement) apply(c *claim) error {
	if c.tid != 0 && !c.exclusive {
		return p.move(c.tid)
	}
	now := p.narrow(p.base)
	if !p.isAssigned(now) {
		p.assigned = append(p.assigned, now)
	}
	// A thread started during a pass may have inherited the affinity of a thread that was not yet moved.
	seen := map[int]bool{}
	for again := true; again; {
		again = false
		tids, err := p.threads()
		if err != nil {
			return err
		}
		for _, tid := range tids {
			if !seen[tid] {
				seen[tid] = true
				again = true
				if err := p.move(tid); err != nil && !errors.Is(err, syscall.ESRCH) {
					return err
				}
			}
		}
	}
	return nil
}

func (p *placement) move(tid int) error {
	original, err := p.original(tid)
	if err != nil {
		return err
	}
	for _, c := range slices.Backward(p.claims) {
		if c.tid == tid {
			_ = p.set(tid, c.cpus) // pinAndVerify reports a refusal, with its remedy
			return nil
		}
	}
	want := p.narrow(original)
	if slices.Equal(want, original) {
		delete(p.originals, tid)
	}
	if slices.Equal(want, original) && slices.Equal(original, p.base) {
		return p.release(tid)
	}
	if now, err := p.get(tid); err != nil || slices.Equal(now, want) {
		return err
	}
	if err := p.set(tid, want); err != nil {
		return &SettingError{fmt.Sprintf("thread %d onto CPU %v", tid, want), err, cpuRemedy}
	}
	return nil
}

// release gives tid the process's CPUs back. If the cpuset no longer has any of them, tid gets the whole cpuset.
func (p *placement) release(tid int) error {
	if !p.baseIsCpuset && p.set(tid, p.base) == nil {
		return nil
	}
	if err := p.set(tid, everyCPU); err != nil {
		return fmt.Errorf("restore the CPU affinity of thread %d: %w", tid, err)
	}
	return nil
}

// original returns, and remembers, the CPUs that tid would have with no claim.
func (p *placement) original(tid int) (CPUSet, error) {
	if cpus, ok := p.originals[tid]; ok {
		return cpus, nil
	}
	cpus, err := p.get(tid)
	if err != nil {
		return nil, err
	}
	if p.isAssigned(cpus) {
		cpus = p.base
	}
	p.originals[tid] = cpus
	return cpus, nil
}

func (p *placement) isAssigned(cpus CPUSet) bool {
	return slices.ContainsFunc(p.assigned, func(g CPUSet) bool { return slices.Equal(g, cpus) })
}

// narrow returns the affinity, under the claims in force, of an unpinned thread that would otherwise have cpus.
// A thread that someone else has pinned to an exclusive CPU stays there.
func (p *placement) narrow(cpus CPUSet) CPUSet {
	var reserved CPUSet
	for _, c := range p.claims {
		if c.tid == 0 && slices.Equal(cpus, p.base) {
			cpus = c.cpus
		} else if c.exclusive {
			reserved = append(reserved, c.cpus...)
		}
	}
	rest := cpus.Without(reserved)
	if len(rest) > 0 {
		return rest
	}
	return cpus
}
