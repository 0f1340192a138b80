package result

import "github.com/takt/takt/rt"

// A Setup holds, as typed values, the obtained settings that checks and reports depend on.
// A field is zero if the result does not say.
type Setup struct {
	Method  Method
	CPUs    rt.CPUSet // the CPUs that were measured
	Policy  rt.Policy
	CStates CStates
	Trace   Trace
	// WakeOnly says that the result is from a tool that records wake, and no latency.
	WakeOnly bool
}

// Judged names the distribution that a limit without a prefix, such as max=50us, judges. That is "latency",
// or "wake" in the result of a tool that records nothing else.
func (s Setup) Judged() string {
	if s.WakeOnly {
		return string(ofWake)
	}
	return string(ofLatency)
}

// A Method is a way to wait for deadlines.
type Method string

// CStates says what to do about the CPUs' idle states.
type CStates string

// The ways to treat idle states.
const (
	Keep    CStates = "keep"    // change nothing
	Hold    CStates = "hold"    // hold /dev/cpu_dma_latency at ExitLatency, which affects every CPU
	Disable CStates = "disable" // turn off deeper states through sysfs, on the measured CPUs only
)

// Trace says how much of the kernel's trace a run keeps, to explain its spikes.
type Trace string

// The levels of tracing.
const (
	TraceOff    Trace = "off"    // no trace; only the thread's own counters are read
	TraceOn     Trace = "on"     // trace tasks and interrupts
	TraceStacks Trace = "stacks" // also record kernel stacks, to name the function that would not yield
)

// setup decodes the obtained settings of a saved result.
func (s Settings) setup() Setup {
	setup := Setup{Method: Method(s["method"]), Policy: rt.Policy(s["policy"]), CStates: CStates(s["cstates"]), Trace: Trace(s["trace"])}
	if cpus, err := rt.ParseCPUSet(s["cpus"]); err == nil && len(cpus) > 0 {
		setup.CPUs = cpus
	}
	return setup
}

// JudgeBy marks r as imported from tool, which records no latency. A limit on latency then judges figure instead, on every
// thread. figure is "wake" or "hardware".
func JudgeBy(r *Result, tool, figure string) {
	r.Sampling.By = tool
	r.Setup.WakeOnly = distributionName(figure) == ofWake
	for i := range r.Threads {
		r.Threads[i].Judged = figure
	}
}
