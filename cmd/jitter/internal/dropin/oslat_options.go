package dropin

import (
	"errors"
	"fmt"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

// OslatOptions are what a command line of oslat's asks for.
type OslatOptions struct {
	Help, Version bool
	JSON          string

	args                   []string
	cpus                   string // "" is those inherited
	mainCPU                int64  // -1 if not given
	duration               time.Duration
	priority               int64 // 0 is the ordinary policy
	buckets                int64
	threshold              int64 // µs; 0 is off
	quiet, bias, omitZeros bool
}

func (o *OslatOptions) flags() []flag {
	const (
		fewestBuckets, mostBuckets = 4, 1024 // oslat's range
		highestCPU                 = 8191    // that Linux can be built for
	)
	workload := func(v string) error {
		if v != "no" {
			return fmt.Errorf("%q is not supported: the loop only reads the counter", v)
		}
		return nil
	}
	return []flag{
		{'c', "cpu-list", "CPUS", "", "poll on these CPUs (default: those inherited)", word(&o.cpus)},
		{'C', "cpu-main-thread", "CPU", "", "keep the other threads there (default: off the polled CPUs)", number(&o.mainCPU, 0, highestCPU)},
		{'D', "duration", "TIME", "", "end after so many seconds, or with m, h or d (default 1)", duration(&o.duration)},
		{0, "runtime", "TIME", "", "the same, by its older name", duration(&o.duration)},
		{'f', "rtprio", "N", "", "poll under SCHED_FIFO at this priority", number(&o.priority, 1, 99)},
		{'b', "bucket-size", "N", "", "so many buckets of 1 µs (default 32)", number(&o.buckets, fewestBuckets, mostBuckets)},
		{'B', "bias", "", "", "begin the buckets above the minimum", on(&o.bias)},
		{'z', "zero-omit", "", "", "leave out the empty buckets", on(&o.omitZeros)},
		{'T', "trace-threshold", "US", "", "fail at the first gap this long, mark ftrace and stop it", number(&o.threshold, 1, maxMicros)},
		{'w', "workload", "no", "", "do nothing between readings, as is always done", workload},
		{0, "json", "FILE", "", "write the results there; - is standard output", word(&o.JSON)},
		{'q', "quiet", "", "", "print only the results", on(&o.quiet)},
		{'h', "help", "", "", "print this", on(&o.Help)},
		{'v', "version", "", "", "print the version", on(&o.Version)},

		{short: 'm', long: "workload-mem", help: "the loop only reads the counter"},
		{short: 's', long: "single-preheat", help: "there is no preheating"},
		{short: 'W', long: "bucket-width", help: "jitter --method poll reports nanoseconds"},
	}
}

// ParseOslat reads a command line, of which the first word is the program.
func ParseOslat(args []string) (*OslatOptions, error) {
	o := &OslatOptions{args: args, mainCPU: -1, duration: time.Second, buckets: 32}
	if err := getopt(o.flags(), args[1:]); err != nil {
		return nil, err
	}
	if o.duration == 0 {
		return nil, errors.New("--duration must be at least 1 second")
	}
	return o, nil
}

// OslatUsage returns the help.
func OslatUsage() string {
	return "Usage: jitter oslat [flags], or oslat [flags] through a link\n\n" +
		"Takes oslat's flags and prints its output.\n\n" +
		describe(new(OslatOptions).flags())
}

// config returns the measurement that the options ask for.
func (o *OslatOptions) config(inherited, allowed rt.CPUSet) (jitter.Config, error) {
	cpus, err := cpuList(o.cpus, inherited, allowed)
	if err != nil {
		return jitter.Config{}, err
	}
	c := jitter.Config{
		Method:     jitter.Poll,
		CPUs:       cpus,
		Policy:     rt.Other,
		Duration:   o.duration,
		CStates:    jitter.Keep,
		SkipCauses: true,
	}
	if o.priority > 0 {
		c.Policy = rt.FIFO
		c.Priority = int(o.priority)
	}
	if o.threshold > 0 {
		c.BreakOn = max(micros(o.threshold-1)-1, 1) // the longest gap that still prints as less
		c.TraceMark = true
		c.TraceText = fmt.Sprintf("oslat: Trace threshold (%d us) triggered", o.threshold)
	}
	if o.mainCPU >= 0 {
		main := rt.CPUSet{int(o.mainCPU)}
		if len(main.Without(allowed)) > 0 {
			return c, fmt.Errorf("--cpu-main-thread: CPU %d is offline or not allowed; there are %v", o.mainCPU, allowed)
		}
		c.OtherCPUs = main.Without(cpus) // on a polled CPU, the main thread would make gaps, or starve
	}
	if len(c.OtherCPUs) == 0 {
		c.OtherCPUs = spareCPU(cpus, inherited, allowed)
	}
	return c, nil
}

// spareCPU returns the first CPU that is not polled, an inherited one if it can. It returns nil if all are polled.
func spareCPU(polled, inherited, allowed rt.CPUSet) rt.CPUSet {
	for _, cpus := range []rt.CPUSet{inherited, allowed} {
		spare := cpus.Without(polled)
		if len(spare) > 0 {
			return spare[:1]
		}
	}
	return nil
}
