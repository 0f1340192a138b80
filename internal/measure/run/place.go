package run

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/rt"
)

// A placement says on which CPUs the threads of a run go.
type placement struct {
	inherited rt.CPUSet // the CPUs that the process started with
	pinned    rt.CPUSet // the CPUs that sampling threads are pinned to
	measured  rt.CPUSet // the same as pinned or, if no thread is pinned, as inherited
	others    rt.CPUSet // the CPUs for the process's other threads; empty if no CPU is left for them
}

// place returns the placement for the plan p, and adds any notes to n. It does not change any thread's affinity.
func place(p *Plan, n *notes) (placement, error) {
	affinity, err := machine.OwnAffinity()
	if err != nil {
		return placement{}, err
	}
	requested, err := requestedCPUs(p, affinity, n)
	if err != nil {
		return placement{}, err
	}
	choice, err := p.Root.ChooseCPUs(requested, affinity.Inherited)
	if err != nil {
		return placement{}, err
	}
	at := placement{inherited: affinity.Inherited, pinned: requested.Without(nil), measured: choice.Measured, others: choice.Others}
	if len(p.OtherCPUs) > 0 {
		at.others = p.OtherCPUs
	}
	shares := len(at.others) == 0 || machine.Overlap(at.others, at.measured)
	if p.Method.Polls && p.threadConfig().Priority > 0 && shares { // a real-time poll would starve everything else on that CPU
		return placement{}, fmt.Errorf("a real-time poll never gives up CPU %v, so the rest of the program needs another: "+
			"name fewer CPUs, or use policy other", at.measured)
	}
	return at, nil
}

// requestedCPUs returns the CPUs that p names. If p names none, the method chooses among the machine's default CPUs.
func requestedCPUs(p *Plan, affinity machine.Affinity, n *notes) (cpus rt.CPUSet, err error) {
	for _, t := range p.Threads {
		cpus = append(cpus, t.Settings.CPUs...)
	}
	if len(p.Threads) > 0 {
		return cpus, nil
	}
	if len(p.CPUs) > 0 {
		return p.CPUs, nil
	}
	d, err := p.Root.DefaultCPUs(affinity)
	if err != nil {
		return nil, err
	}
	cpus = p.Method.Choose(method.CPUCandidates{
		Default:  d,
		Spare:    affinity.Inherited.Without(d.CPUs),
		RealTime: p.threadConfig().Priority > 0,
	})
	if len(cpus) > 0 && len(d.LeftOut) > 0 {
		n.addf("CPU %v is left out, as the process is confined to others; name it, or start the process there, to measure it.", d.LeftOut)
	}
	return cpus, nil
}

// specs returns a Spec for each thread, without its ring.
func (at placement) specs(p *Plan, n *notes) ([]method.Spec, error) {
	threads := p.Threads
	if len(threads) == 0 {
		config, err := at.choosePolicy(p, n)
		if err != nil {
			return nil, err
		}
		threads = at.oneOnEachCPU(config)
	}
	var specs []method.Spec
	for i, t := range threads {
		spec := method.Spec{Cycle: p.Cycle, ID: i, Config: t.Settings, Listed: len(p.Threads) > 0, Delay: t.Start, SMIDevice: t.SMIDevice}
		spec.Rate = cmp.Or(t.Rate, p.Method.Rate(p.Cycle))
		specs = append(specs, spec)
	}
	shareCPUs(specs, len(at.inherited))
	return specs, nil
}

func (at placement) oneOnEachCPU(config rt.Config) (threads []ThreadPlan) {
	if len(at.pinned) == 0 {
		return []ThreadPlan{{Settings: config}}
	}
	for _, cpu := range at.pinned {
		config.CPUs = rt.CPUSet{cpu}
		threads = append(threads, ThreadPlan{Settings: config})
	}
	return threads
}

// choosePolicy returns the settings that all the threads share. If the plan sets no policy or priority and the kernel refuses the
// default real-time policy, it returns settings without that policy, and notes the refusal in n.
func (at placement) choosePolicy(p *Plan, n *notes) (rt.Config, error) {
	config := p.threadConfig()
	config.CPUs = at.pinned
	if config.Priority > 0 && p.Policy == "" && p.Priority == 0 {
		err := tryConfig(config)
		_, refused := errors.AsType[*rt.SettingError](err)
		if refused {
			n.refuse("no real-time priority", err)
			config.Priority = 0
			config.Exclusive = false
		} else if err != nil {
			return rt.Config{}, err
		}
	}
	if p.Method.OwnProcess && len(at.others) > 0 {
		config.Exclusive = true // this needs no privilege, so it is set even without a real-time policy
	}
	return config, nil
}

// tryConfig applies config to a temporary thread, undoes it, and returns any error.
func tryConfig(config rt.Config) error {
	if !config.Exclusive {
		config.CPUs = nil
	}
	done := make(chan error)
	go func() {
		undo, err := rt.LockThread(config)
		if err == nil {
			err = undo()
		}
		done <- err
	}()
	return <-done
}

// shareCPUs sets each spec's ThreadsX16: the wake-up rate of all threads on its CPU, divided by its own rate, times 16. wait.Guard
// uses that to force real-time threads to sleep when together they fill a CPU. Unpinned threads are assumed to spread evenly over
// the CPUs that the process inherited; inherited is the number of those CPUs.
func shareCPUs(specs []method.Spec, inherited int) {
	const maxX16 = 1 << 20 // keeps the guard's products within 64 bits

	load := map[string]float64{} // wake-ups per nanosecond, by CPU; "" is for the unpinned threads
	for _, s := range specs {
		load[s.Config.CPUs.String()] += 1 / float64(s.Rate.Offset(1))
	}
	load[""] /= float64(inherited)
	for i, s := range specs {
		specs[i].ThreadsX16 = int64(min(16*load[s.Config.CPUs.String()]*float64(s.Rate.Offset(1)), maxX16))
	}
}
