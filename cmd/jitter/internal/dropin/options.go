package dropin

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/takt/takt/rt"
)

// Options are what a command line asks for.
type Options struct {
	Help, Version  bool
	HistFile, JSON string

	args                     []string
	affinity                 *string // nil pins nothing
	mainAffinity             string
	threads                  int64 // 0 is one for each CPU
	smp, spread              bool
	interval, distance       int64 // µs
	policy                   rt.Policy
	priority                 int64
	loops                    int64
	duration                 time.Duration
	buckets                  int64
	sumColumn                bool
	quiet, verbose, onlyMax  bool
	oscope                   int64
	unit                     int64 // of the figures, in nanoseconds
	lockMemory, traceMark    bool
	breakAt, spike, spikeCap int64 // the first two in units
	relative, smi            bool
	clock                    rt.Clock
	aligned, secAligned      int64 // µs; -1 is off
	latency                  int64 // µs
	defaultSystem            bool
	deepestIdle              int64 // -2 is off
}

const (
	digits     = "0123456789"
	maxBuckets = 1_000_000
	maxThreads = 4096
	maxMicros  = math.MaxInt32
)

func (o *Options) flags() []flag {
	optional := func(n *int64, most int64) func(string) error {
		return func(v string) error { return number(n, 0, most)("0" + strings.TrimSpace(v)) }
	}
	histogram := func(sum bool) func(string) error {
		return func(v string) error {
			o.sumColumn = o.sumColumn || sum
			return number(&o.buckets, 1, maxBuckets)(v)
		}
	}
	always := func(string) error { return nil }
	return []flag{
		{'a', "affinity", "CPUS", digits + "!+a", "pin the threads to these CPUs in turn; alone, to those inherited", o.setAffinity},
		{'t', "threads", "N", digits, "so many threads; alone, one for each CPU (default 1)", optional(&o.threads, maxThreads)},
		{'S', "smp", "", "", "one pinned thread on each inherited CPU", on(&o.smp)},
		{0, "mainaffinity", "CPUS", "", "keep the other threads on these CPUs", word(&o.mainAffinity)},
		{'i', "interval", "US", "", "the first thread's period (default 1000)", number(&o.interval, 1, maxMicros)},
		{'d', "distance", "US", "", "added for each further thread (default 500; 0 with a histogram)", number(&o.distance, 0, maxMicros)},
		{'p', "priority", "N", "", "real-time priority; selects fifo", number(&o.priority, 0, 99)},
		{0, "priospread", "", "", "give each further thread a priority one lower", on(&o.spread)},
		{0, "policy", "NAME", "", "other, normal, fifo or rr", o.setPolicy},
		{'l', "loops", "N", "", "end when a thread has so many samples", number(&o.loops, 0, math.MaxInt64)},
		{'D', "duration", "TIME", "", "end after so many seconds, or with m, h or d", duration(&o.duration)},
		{'h', "histogram", "N", "", "print a histogram of so many buckets", histogram(false)},
		{'H', "histofall", "N", "", "the same, with a column of sums", histogram(true)},
		{0, "histfile", "FILE", "", "write the histogram there", word(&o.HistFile)},
		{0, "json", "FILE", "", "write the results there; - is standard output", word(&o.JSON)},
		{'q', "quiet", "", "", "print only at the end", on(&o.quiet)},
		{'v', "verbose", "", "", "print every sample as thread:cycle:latency", on(&o.verbose)},
		{'o', "oscope", "N", "", "with -v, print the largest of every N", number(&o.oscope, 1, math.MaxInt32)},
		{'M', "refresh_on_max", "", "", "redraw only for a new maximum", on(&o.onlyMax)},
		{'N', "nsecs", "", "", "figures, buckets, -b and --spike in nanoseconds", func(string) error { o.unit = 1; return nil }},
		{'m', "mlockall", "", "", "lock memory", on(&o.lockMemory)},
		{'b', "breaktrace", "US", "", "end at the first sample above this", number(&o.breakAt, 0, math.MaxInt64/2000)},
		{0, "tracemark", "", "", "with -b, mark ftrace and stop it", on(&o.traceMark)},
		{0, "spike", "US", "", "list the samples above this", number(&o.spike, 0, math.MaxInt64)},
		{0, "spike-nodes", "N", "", "list at most so many (default 1024)", number(&o.spikeCap, 1, maxBuckets)},
		{'r', "relative", "", "", "sleep for a period after each sample", on(&o.relative)},
		{'A', "aligned", "US", digits, "start the threads together, each this much after the last", optional(&o.aligned, maxMicros)},
		{0, "secaligned", "US", digits, "start them this long after a whole second", optional(&o.secAligned, maxMicros)},
		{0, "latency", "US", "", "hold /dev/cpu_dma_latency at this (default 0)", number(&o.latency, 0, maxMicros)},
		{0, "default-system", "", "", "leave /dev/cpu_dma_latency alone", on(&o.defaultSystem)},
		{0, "laptop", "", "", "the same", on(&o.defaultSystem)},
		{0, "deepest-idle-state", "N", "", "disable the idle states that take longer to leave than state N; -1 is all",
			number(&o.deepestIdle, -1, 100)},
		{'c', "clock", "CLOCK", "", "0 or CLOCK_MONOTONIC (the default); 1 or CLOCK_REALTIME", o.setClock},
		{0, "smi", "", "", "count system management interrupts; needs -a or -S", on(&o.smi)},
		{'n', "nanosleep", "", "", "use clock_nanosleep, as is always done", always},
		{'u', "unbuffered", "", "", "write output as it arises, as is always done", always},
		{0, "help", "", "", "print this", on(&o.Help)},
		{0, "version", "", "", "print the version", on(&o.Version)},

		{short: 's', long: "system", help: "every sleep is a clock_nanosleep; -r makes it relative"},
		{short: 'x', long: "posix_timers", help: "every sleep is a clock_nanosleep"},
		{short: 'F', long: "fifo", help: "send SIGUSR1 or SIGUSR2 for the status"},
		{short: 'R', long: "resolution", help: "use jitter clocks"},
		{short: 'U', long: "numa", help: "use -S or -a"},
		{long: "dbg_cyclictest", help: "it debugs cyclictest itself"},
	}
}

func on(b *bool) func(string) error {
	return func(string) error {
		*b = true
		return nil
	}
}

func word(s *string) func(string) error {
	return func(v string) error {
		*s = v
		if v == "" {
			return errors.New("the value is empty")
		}
		return nil
	}
}

// number refuses a suffix, which cyclictest drops: to it, -i 1ms is 1 µs.
func number(to *int64, least, most int64) func(string) error {
	return func(v string) error {
		bare := strings.TrimRightFunc(strings.TrimSpace(v), unicode.IsLetter)
		n, err := strconv.ParseInt(bare, 10, 64)
		if err == nil && n >= least && n <= most {
			*to = n // what cyclictest made of it, for reading a saved command line
		}
		if err != nil || n < least || n > most || bare != strings.TrimSpace(v) {
			return fmt.Errorf("%q is not a whole number from %d to %d, without a unit", v, least, most)
		}
		return nil
	}
}

func (o *Options) setAffinity(v string) error {
	o.affinity = &v
	return nil
}

func (o *Options) setPolicy(v string) error {
	policies := map[string]rt.Policy{"other": rt.Other, "normal": rt.Other, "fifo": rt.FIFO, "rr": rt.RR}
	o.policy = policies[strings.ToLower(strings.TrimSpace(v))]
	if o.policy == "" {
		return fmt.Errorf("%q is not supported: use other, fifo or rr", v)
	}
	return nil
}

func duration(to *time.Duration) func(string) error {
	units := map[string]time.Duration{"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
	return func(v string) error {
		text := strings.ToLower(strings.TrimSpace(v))
		count := strings.TrimRight(text, "smhd")
		unit := units[text[len(count):]]
		var n int64
		if unit == 0 || number(&n, 0, int64(math.MaxInt64/unit))(count) != nil {
			return fmt.Errorf("%q is not a whole number of seconds, or of m, h or d", v)
		}
		*to = time.Duration(n) * unit
		return nil
	}
}

func (o *Options) setClock(v string) error {
	switch strings.ToLower(strings.TrimSpace(v)) {
	case "0", "monotonic", "clock_monotonic":
		o.clock = rt.Monotonic
	case "1", "realtime", "clock_realtime":
		o.clock = rt.Realtime
	default:
		return fmt.Errorf("the clock %q is not supported: use 0 or CLOCK_MONOTONIC, or 1 or CLOCK_REALTIME", v)
	}
	return nil
}

// read returns all that can be made of a command line, and the first thing that cannot.
func read(args []string) (*Options, error) {
	o := &Options{
		args:        args,
		threads:     1,
		interval:    1000,
		distance:    500,
		oscope:      1,
		unit:        1000,
		spikeCap:    1024,
		aligned:     -1,
		secAligned:  -1,
		deepestIdle: -2,
	}
	err := getopt(o.flags(), args[1:])
	if o.buckets > 0 {
		o.distance = 0
	}
	return o, err
}

// Parse reads a command line, of which the first word is the program.
func Parse(args []string) (*Options, error) {
	o, err := read(args)
	switch {
	case err != nil:
		return nil, err
	case o.oscope > 1 && !o.verbose:
		return nil, errors.New("-o needs -v")
	case o.aligned >= 0 && o.secAligned >= 0:
		return nil, errors.New("--aligned and --secaligned exclude each other")
	case o.HistFile != "" && o.buckets == 0:
		return nil, errors.New("--histfile needs -h or -H")
	case o.smi && o.affinity == nil && !o.smp:
		return nil, errors.New("--smi needs -a or -S: the SMI counter relies on thread affinity")
	case o.traceMark && o.breakAt == 0:
		return nil, errors.New("--tracemark needs -b")
	}
	return o, nil
}

// Usage returns the help.
func Usage() string {
	return "Usage: jitter cyclictest [flags], or cyclictest [flags] through a link\n\n" +
		"Takes cyclictest's flags and prints its output.\n" +
		"The count of missed deadlines goes to standard error, and into the JSON.\n\n" +
		describe(new(Options).flags())
}

// describe lists flags for the help.
func describe(flags []flag) string {
	var s, refused strings.Builder
	for _, f := range flags {
		name := "    --" + f.long
		if f.short != 0 {
			name = fmt.Sprintf("-%c, --%s", f.short, f.long)
		}
		if f.optional != "" {
			name += "[=" + f.value + "]"
		} else if f.value != "" {
			name += "=" + f.value
		}
		if f.set == nil {
			refused.WriteString(" --" + f.long)
		} else {
			fmt.Fprintf(&s, "  %-26s %s\n", name, f.help)
		}
	}
	return s.String() + "\nNot supported:" + refused.String() + "\n"
}
