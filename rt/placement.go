package rt

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
)

// A placement decides on which CPUs the process's threads run. Each request to pin, confine or reserve is a [claim] on the one
// placement of the process. The placement derives each thread's affinity from all the claims in force, so claims can be undone in
// any order.
type placement struct {
	// These fields are the interface to the kernel. Tests replace them.
	threads func() ([]int, error)            // lists the process's thread IDs
	get     func(tid int) (CPUSet, error)    // reads a thread's affinity
	set     func(tid int, cpus CPUSet) error // sets a thread's affinity
	allowed func() (CPUSet, error)           // returns the online CPUs of the process's cpuset
	mainTID int

	claims       []*claim       // the claims in force, oldest first
	base         CPUSet         // the main thread's affinity before the first claim
	baseIsCpuset bool           // base held every CPU that the cpuset allowed
	originals    map[int]CPUSet // the affinity that each moved thread had before it was moved, by thread ID
	// assigned lists the affinities that claims have given to unpinned threads in place of base. A new thread that has one of these
	// affinities has inherited it, so its original affinity is taken to be base.
	assigned []CPUSet
}

// everyCPU is the affinity that limits a thread by its cpuset only. It differs from a list of the cpuset's CPUs: the kernel
// remembers such a list, so the thread would not gain the CPUs that are later added to its cpuset.
var everyCPU CPUSet

const cpuRemedy = "choose CPUs that are online and in the process's cpuset"

// noThread is the tid of an exclusive claim whose CPUs are for another process.
const noThread = -1

// A claim is one request about CPUs: a pin by [LockThread], a [Confine] or a [Reserve].
type claim struct {
	tid       int    // the thread to pin; 0 confines all unpinned threads, and noThread only reserves cpus
	cpus      CPUSet // if this is empty in an exclusive claim, add chooses a CPU
	exclusive bool   // unpinned threads must stay off cpus
}

// add puts c into force. If that fails, it removes c again.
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

// recordAssigned adds the current affinities of the unpinned threads to p.assigned, since new threads inherit them. It reads them
// from the kernel, because a change of the cpuset makes them differ from the affinities that were set.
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

// apply updates the affinity of each thread that is affected by adding or removing c.
func (p *placement) apply(c *claim) error {
	if c.tid != 0 && !c.exclusive {
		return p.move(c.tid)
	}
	now := p.narrow(p.base)
	if !p.isAssigned(now) {
		p.assigned = append(p.assigned, now)
	}
	// Repeat until no new thread appears: a new thread may have inherited the affinity of a thread that was not yet moved.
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

// move gives thread tid the affinity that the claims in force call for. If several claims pin tid, the newest wins.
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

// release sets the affinity of thread tid back to p.base. If p.base was the whole cpuset, or the cpuset no longer has any of its
// CPUs, tid gets [everyCPU].
func (p *placement) release(tid int) error {
	if !p.baseIsCpuset && p.set(tid, p.base) == nil {
		return nil
	}
	if err := p.set(tid, everyCPU); err != nil {
		return fmt.Errorf("restore the CPU affinity of thread %d: %w", tid, err)
	}
	return nil
}

// original returns the affinity that thread tid would have if there were no claims, and records it in p.originals.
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

// narrow returns the affinity that the claims in force give to an unpinned thread whose original affinity is cpus. A thread that was
// pinned to an exclusive CPU from outside this package stays there.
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
