package run

import (
	"cmp"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/undo"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/rt"
)

// hostChanges holds what a run has changed in its process and on the machine.
type hostChanges struct {
	undos        undo.Stack           // undoes the changes when the run ends
	breakTrigger *sample.BreakTrigger // nil unless Plan.BreakOn is set
	idle         idleStates
	memoryLocked bool
	hotplug      map[int]machine.HotplugMonitor // by CPU number, so that threads on one CPU share one open file
}

// prepare makes the changes that must precede the start of the threads. Even after an error, h.undos can undo every change made.
func (h *hostChanges) prepare(p *Plan, at placement, n *notes) error {
	if err := h.setBreakTrigger(p); err != nil {
		return err
	}
	if err := h.idle.apply(p, at.measured, &h.undos, n); err != nil {
		return err
	}
	if !p.SkipMemoryLock {
		h.lockMemory(n)
	}
	if len(at.others) == 0 || p.Method.RunsGo { // for those methods, rt.Config.Exclusive confines the other threads
		return nil
	}
	return h.undos.Keep(rt.Confine(at.others))
}

func (h *hostChanges) lockMemory(n *notes) {
	err := h.undos.Keep(rt.LockMemory())
	h.memoryLocked = err == nil
	if err != nil {
		n.refuse("no locked memory", err)
	}
}

// retainHeap stops Go's runtime from returning memory to the kernel, which would interrupt the measured CPUs. Call it once the
// threads have their buffers. It skips methods that run Go code, since they measure the runtime as it is.
func (h *hostChanges) retainHeap(p *Plan, n *notes) {
	if !p.RetainHeap || p.Method.RunsGo {
		return
	}
	if err := h.undos.Keep(rt.RetainHeap()); err != nil {
		n.addf("Go's runtime may interrupt the measured CPUs as it frees memory: %v.", err)
	}
}

// setBreakTrigger creates the trigger for p.BreakOn, if that is set. With p.TraceMark, it also opens the ftrace files for the
// trigger.
func (h *hostChanges) setBreakTrigger(p *Plan) error {
	if p.BreakOn > 0 {
		h.breakTrigger = &sample.BreakTrigger{Limit: int64(p.BreakOn)}
	}
	if !p.TraceMark {
		return nil
	}
	trace, err := p.Root.OpenFtrace()
	if err != nil {
		return err
	}
	h.breakTrigger.Marker = trace.Marker.Fd()
	h.breakTrigger.Switch = trace.Switch.Fd()
	text := cmp.Or(p.TraceText, "takt: a cycle began more than "+units.Exact(p.BreakOn)+" late")
	h.breakTrigger.Mark = []byte(text + "\n")
	return h.undos.Keep(trace.Close, nil)
}

func (h *hostChanges) breakFired() bool { return h.breakTrigger != nil && h.breakTrigger.Fired() }

// monitorHotplug returns a monitor that tells whether the single CPU in cpus has gone offline. A sleeping thread cannot itself
// notice that its CPU went offline and came back. Unless cpus has exactly one CPU, monitorHotplug returns the zero monitor.
func (h *hostChanges) monitorHotplug(root machine.Root, cpus rt.CPUSet) machine.HotplugMonitor {
	if len(cpus) != 1 {
		return machine.HotplugMonitor{}
	}
	monitor, ok := h.hotplug[cpus[0]]
	if !ok {
		monitor = root.MonitorHotplug(cpus[0])
		h.hotplug[cpus[0]] = monitor
		h.undos = append(h.undos, monitor.Close)
	}
	return monitor
}
