package run

import (
	"cmp"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/undo"
	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/rt"
)

// A host is what a run has changed in its process and on the machine.
type host struct {
	undos        undo.Stack
	wire         *sample.BreakTrigger // nil without BreakOn
	idle         idleStates
	memoryLocked bool
	hotplug      map[int]machine.HotplugMonitor // one open file for each CPU, however many threads it has
}

// prepare makes the changes that come before the threads. Whatever the error, those that were made are in undos.
func (h *host) prepare(p *Plan, at placement, n *notes) error {
	if err := h.setTripwire(p); err != nil {
		return err
	}
	if err := h.idle.settle(p, at.measured, &h.undos, n); err != nil {
		return err
	}
	if !p.SkipMemoryLock {
		h.lockMemory(n)
	}
	if len(at.others) == 0 || p.Method.RunsGo { // a loop that needs its CPU to itself sees to that
		return nil
	}
	return h.undos.Keep(rt.Confine(at.others))
}

func (h *host) lockMemory(n *notes) {
	err := h.undos.Keep(rt.LockMemory())
	h.memoryLocked = err == nil
	if err != nil {
		n.refuse("no locked memory", err)
	}
}

// retainHeap keeps the process's use of memory from interrupting the measured CPUs. It comes
// once the threads have their buffers. The methods that run Go code measure the runtime as it is.
func (h *host) retainHeap(p *Plan, n *notes) {
	if !p.RetainHeap || p.Method.RunsGo {
		return
	}
	if err := h.undos.Keep(rt.RetainHeap()); err != nil {
		n.addf("Go's runtime may interrupt the measured CPUs as it frees memory: %v.", err)
	}
}

// setTripwire prepares for BreakOn.
func (h *host) setTripwire(p *Plan) error {
	if p.BreakOn > 0 {
		h.wire = &sample.BreakTrigger{Limit: int64(p.BreakOn)}
	}
	if !p.TraceMark {
		return nil
	}
	trace, err := p.Root.OpenFtrace()
	if err != nil {
		return err
	}
	h.wire.Marker = trace.Marker.Fd()
	h.wire.Switch = trace.Switch.Fd()
	text := cmp.Or(p.TraceText, "takt: a cycle began more than "+units.Exact(p.BreakOn)+" late")
	h.wire.Mark = []byte(text + "\n")
	return h.undos.Keep(trace.Close, nil)
}

func (h *host) tripped() bool { return h.wire != nil && h.wire.Fired() }

// monitorHotplug covers what a thread that is confined to cpus cannot see for itself: its CPU going offline and returning while it sleeps.
func (h *host) monitorHotplug(root machine.Root, cpus rt.CPUSet) machine.HotplugMonitor {
	if len(cpus) != 1 {
		return machine.HotplugMonitor{}
	}
	watch, ok := h.hotplug[cpus[0]]
	if !ok {
		watch = root.MonitorHotplug(cpus[0])
		h.hotplug[cpus[0]] = watch
		h.undos = append(h.undos, watch.Close)
	}
	return watch
}
