package rttests

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/takt/takt/rt"
)

// Options are the parsed flags of a cyclictest command line.
type Options struct {
	Help, Version  bool
	HistFile, JSON string // the files named by --histfile and --json; empty if not given

	Args                    []string // the whole command line, starting with the program
	Affinity                *string  // -a: the list of CPUs for the measuring threads; nil if they are not pinned
	MainAffinity            string   // --mainaffinity: the list of CPUs for all other threads
	Threads                 int64    // -t: the number of measuring threads; 0 means one for each CPU
	SMP, Spread             bool     // -S and --priospread
	Interval, Distance      int64    // -i and -d: the first thread's period, and what each further thread adds, in µs
	Policy                  rt.Policy
	Priority                int64
	Loops                   int64         // -l: the number of samples after which the run ends; 0 means no limit
	Duration                time.Duration // -D; 0 means no limit
	Buckets                 int64         // -h or -H: the number of buckets; 0 means no histogram
	SumColumn               bool          // -H: the histogram has a last column with the sum of all threads
	Quiet, Verbose, OnlyMax bool          // -q, -v and -M
	Oscope                  int64         // -o: with -v, print only the largest of every Oscope samples
	Unit                    int64         // the unit of the printed latencies, in nanoseconds: 1000, or 1 with -N
	LockMemory, TraceMark   bool          // -m and --tracemark
	BreakAt, Spike          int64         // the thresholds of -b and --spike, counted in Unit; 0 means off
	MaxSpikes               int64         // --spike-nodes: the maximum number of spikes to list
	Relative, SMI           bool          // -r and --smi
	Clock                   rt.Clock
	Aligned, SecAligned     int64 // the offsets of -A and --secaligned, in µs; -1 means off
	Latency                 int64 // --latency: the value to write to /dev/cpu_dma_latency, in µs
	DefaultSystem           bool  // --default-system: leave /dev/cpu_dma_latency alone
	DeepestIdle             int64 // --deepest-idle-state: a state's number; -1 disables all states, and -2 means off
}

// The bounds and widths of cyclictest's output.
const (
	MaxThreads  = 4096
	MaxBuckets  = 1_000_000
	TotalDigits = 9 // the width of a figure in the line "# Total"
)

const (
	digits    = "0123456789"
	maxMicros = math.MaxInt32
)

func (o *Options) flags() []flag {
	optional := func(n *int64, maxValue int64) func(string) error {
		return func(v string) error { return setNumber(n, 0, maxValue)("0" + strings.TrimSpace(v)) }
	}
	histogram := func(sum bool) func(string) error {
		return func(v string) error {
			o.SumColumn = o.SumColumn || sum
			return setNumber(&o.Buckets, 1, MaxBuckets)(v)
		}
	}
	ignore := func(string) error { return nil }
	return []flag{
		{'a', "affinity", "CPUS", digits + "!+a", "pin the threads to these CPUs in turn; alone, to those inherited", o.setAffinity},
		{'t', "threads", "N", digits, "run N threads; alone, one for each CPU (default 1)", optional(&o.Threads, MaxThreads)},
		{'S', "smp", "", "", "one pinned thread on each inherited CPU", setTrue(&o.SMP)},
		{0, "mainaffinity", "CPUS", "", "keep the other threads on these CPUs", setString(&o.MainAffinity)},
		{'i', "interval", "US", "", "the first thread's period (default 1000)", setNumber(&o.Interval, 1, maxMicros)},
		{'d', "distance", "US", "", "added for each further thread (default 500; 0 with a histogram)", setNumber(&o.Distance, 0, maxMicros)},
		{'p', "priority", "N", "", "real-time priority; selects fifo", setNumber(&o.Priority, 0, 99)},
		{0, "priospread", "", "", "give each further thread a priority one lower", setTrue(&o.Spread)},
		{0, "policy", "NAME", "", "other, normal, fifo or rr", o.setPolicy},
		{'l', "loops", "N", "", "end when a thread has N samples", setNumber(&o.Loops, 0, math.MaxInt64)},
		{'D', "duration", "TIME", "", "end after TIME seconds, or with m, h or d", setDuration(&o.Duration)},
		{'h', "histogram", "N", "", "print a histogram of N buckets", histogram(false)},
		{'H', "histofall", "N", "", "the same, with a column of sums", histogram(true)},
		{0, "histfile", "FILE", "", "write the histogram there", setString(&o.HistFile)},
		{0, "json", "FILE", "", "write the results there; - is standard output", setString(&o.JSON)},
		{'q', "quiet", "", "", "print only at the end", setTrue(&o.Quiet)},
		{'v', "verbose", "", "", "print every sample as thread:cycle:latency", setTrue(&o.Verbose)},
		{'o', "oscope", "N", "", "with -v, print the largest of every N", setNumber(&o.Oscope, 1, math.MaxInt32)},
		{'M', "refresh_on_max", "", "", "redraw only for a new maximum", setTrue(&o.OnlyMax)},
		{'N', "nsecs", "", "", "figures, buckets, -b and --spike in nanoseconds", func(string) error { o.Unit = 1; return nil }},
		{'m', "mlockall", "", "", "lock memory", setTrue(&o.LockMemory)},
		{'b', "breaktrace", "US", "", "end at the first sample above this", setNumber(&o.BreakAt, 0, math.MaxInt64/2000)},
		{0, "tracemark", "", "", "with -b, mark ftrace and stop it", setTrue(&o.TraceMark)},
		{0, "spike", "US", "", "list the samples above this", setNumber(&o.Spike, 0, math.MaxInt64)},
		{0, "spike-nodes", "N", "", "list at most N of them (default 1024)", setNumber(&o.MaxSpikes, 1, MaxBuckets)},
		{'r', "relative", "", "", "sleep for a period after each sample", setTrue(&o.Relative)},
		{'A', "aligned", "US", digits, "start the threads together, each this much after the last", optional(&o.Aligned, maxMicros)},
		{0, "secaligned", "US", digits, "start them this long after a whole second", optional(&o.SecAligned, maxMicros)},
		{0, "latency", "US", "", "hold /dev/cpu_dma_latency at this (default 0)", setNumber(&o.Latency, 0, maxMicros)},
		{0, "default-system", "", "", "leave /dev/cpu_dma_latency alone", setTrue(&o.DefaultSystem)},
		{0, "laptop", "", "", "the same", setTrue(&o.DefaultSystem)},
		{0, "deepest-idle-state", "N", "", "disable the idle states that take longer to leave than state N; -1 is all",
			setNumber(&o.DeepestIdle, -1, 100)},
		{'c', "clock", "CLOCK", "", "0 or CLOCK_MONOTONIC (the default); 1 or CLOCK_REALTIME", o.setClock},
		{0, "smi", "", "", "count system management interrupts; needs -a or -S", setTrue(&o.SMI)},
		{'n', "nanosleep", "", "", "use clock_nanosleep, as is always done", ignore},
		{'u', "unbuffered", "", "", "write output as it arises, as is always done", ignore},
		{0, "help", "", "", "print this", setTrue(&o.Help)},
		{0, "version", "", "", "print the version", setTrue(&o.Version)},

		{short: 's', long: "system", help: "every sleep is a clock_nanosleep; -r makes it relative"},
		{short: 'x', long: "posix_timers", help: "every sleep is a clock_nanosleep"},
		{short: 'F', long: "fifo", help: "send SIGUSR1 or SIGUSR2 for the status"},
		{short: 'R', long: "resolution", help: "use jitter clocks"},
		{short: 'U', long: "numa", help: "use -S or -a"},
		{long: "dbg_cyclictest", help: "it debugs cyclictest itself"},
	}
}

func (o *Options) setAffinity(v string) error {
	o.Affinity = &v
	return nil
}

func (o *Options) setPolicy(v string) error {
	policies := map[string]rt.Policy{"other": rt.Other, "normal": rt.Other, "fifo": rt.FIFO, "rr": rt.RR}
	o.Policy = policies[strings.ToLower(strings.TrimSpace(v))]
	if o.Policy == "" {
		return fmt.Errorf("%q is not supported: use other, fifo or rr", v)
	}
	return nil
}

func (o *Options) setClock(v string) error {
	switch strings.ToLower(strings.TrimSpace(v)) {
	case "0", "monotonic", "clock_monotonic":
		o.Clock = rt.Monotonic
	case "1", "realtime", "clock_realtime":
		o.Clock = rt.Realtime
	default:
		return fmt.Errorf("the clock %q is not supported: use 0 or CLOCK_MONOTONIC, or 1 or CLOCK_REALTIME", v)
	}
	return nil
}

// parseLeniently returns the options from all the valid flags in args, and the error of the first invalid flag.
func parseLeniently(args []string) (*Options, error) {
	o := &Options{
		Args:        args,
		Threads:     1,
		Interval:    1000,
		Distance:    500,
		Oscope:      1,
		Unit:        1000,
		MaxSpikes:   1024,
		Aligned:     -1,
		SecAligned:  -1,
		DeepestIdle: -2,
	}
	err := getopt(o.flags(), args[1:])
	if o.Buckets > 0 {
		o.Distance = 0
	}
	return o, err
}

// Parse returns the options in args, a command line of cyclictest whose first word is the program.
func Parse(args []string) (*Options, error) {
	o, err := parseLeniently(args)
	switch {
	case err != nil:
		return nil, err
	case o.Oscope > 1 && !o.Verbose:
		return nil, errors.New("-o needs -v")
	case o.Aligned >= 0 && o.SecAligned >= 0:
		return nil, errors.New("--aligned and --secaligned exclude each other")
	case o.HistFile != "" && o.Buckets == 0:
		return nil, errors.New("--histfile needs -h or -H")
	case o.SMI && o.Affinity == nil && !o.SMP:
		return nil, errors.New("--smi needs -a or -S: the SMI counter relies on thread affinity")
	case o.TraceMark && o.BreakAt == 0:
		return nil, errors.New("--tracemark needs -b")
	}
	return o, nil
}

// Usage returns the text that jitter cyclictest --help prints.
func Usage() string {
	return "Usage: jitter cyclictest [flags], or cyclictest [flags] through a link\n\n" +
		"Takes cyclictest's flags and prints its output.\n" +
		"The count of missed deadlines goes to standard error, and into the JSON.\n\n" +
		flagHelp(new(Options).flags())
}
