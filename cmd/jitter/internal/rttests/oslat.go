package rttests

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/units"
)

// OslatOptions are the parsed flags of an oslat command line.
type OslatOptions struct {
	Help, Version bool
	JSON          string // the file named by --json; empty if not given

	Args              []string // the whole command line, starting with the program
	CPUs              string   // -c: the list of CPUs to poll; empty means all
	MainCPU           int64    // -C: the CPU for all other threads; -1 if not given
	Duration          time.Duration
	TruncatedDuration string // the text of -D if oslat reads only a part of it, such as 1h of 1h30m; otherwise empty
	Priority          int64  // -f: the SCHED_FIFO priority; 0 means SCHED_OTHER
	Buckets           int64  // -b: the number of buckets
	Width             int64  // -W: the width of a bucket, in ns
	Threshold         int64  // -T: the gap that ends the run, in µs; 0 means off
	Workload          string // -w: noWorkload or memmove
	WorkloadBytes     int64  // -m: the number of bytes that memmove copies

	Quiet, Bias, OmitZeros, SinglePreheat bool // -q, -B, -z and -s
}

const microsecond = 1000 // in nanoseconds

// The values of --workload, which says what a thread does between two readings of the clock.
const (
	noWorkload = "no"
	memmove    = "memmove"
)

func (o *OslatOptions) flags() []flag {
	const (
		minBuckets = 4 // oslat has the same two bounds
		maxBuckets = 1024
		maxCPU     = 8191 // the highest CPU number that Linux can be built for
	)
	return []flag{
		{'c', "cpu-list", "CPUS", "", "poll on these CPUs (default all)", setString(&o.CPUs)},
		{'C', "cpu-main-thread", "CPU", "", "keep the other threads there (default: off the polled CPUs)", setNumber(&o.MainCPU, 0, maxCPU)},
		{'D', "duration", "TIME", "", "end after TIME seconds, or with m, h or d (default 1)", o.setDuration},
		{'t', "runtime", "TIME", "", "the same, by its older name", o.setDuration},
		{'f', "rtprio", "N", "", "poll under SCHED_FIFO at this priority", setNumber(&o.Priority, 1, 99)},
		{'w', "workload", "NAME", "", "what to do between readings: no (the default) or memmove", o.setWorkload},
		{'m', "workload-mem", "SIZE", "", "bytes for memmove to copy, or with K, M or G (default 16K)", o.setWorkloadBytes},
		{'b', "bucket-size", "N", "", "use N buckets (default 32, or enough for 32 µs)", setNumber(&o.Buckets, minBuckets, maxBuckets)},
		{'W', "bucket-width", "NS", "", "make each NS nanoseconds wide (default 1000)", setNumber(&o.Width, 1, math.MaxInt32)},
		{'B', "bias", "", "", "begin the buckets above the minimum", setTrue(&o.Bias)},
		{'z', "zero-omit", "", "", "leave out the empty buckets", setTrue(&o.OmitZeros)},
		{'T', "trace-threshold", "US", "", "fail at the first gap this long; mark and stop ftrace, if on", setNumber(&o.Threshold, 1, maxMicros)},
		{'s', "single-preheat", "", "", "change nothing, as no CPU is preheated", setTrue(&o.SinglePreheat)},
		{0, "json", "FILE", "", "write the results there; - is standard output", setString(&o.JSON)},
		{0, "output", "FILE", "", "the same, by its older name", setString(&o.JSON)},
		{'q', "quiet", "", "", "print only the results", setTrue(&o.Quiet)},
		{'h', "help", "", "", "print this", setTrue(&o.Help)},
		{'v', "version", "", "", "print the version", setTrue(&o.Version)},

		{short: 'g', long: "resctrl-group", help: "start it from a shell that is in the group"},
	}
}

// compoundDuration matches a duration such as 1h30m0s, and splits it after its first unit.
var compoundDuration = regexp.MustCompile(`^(\d+[smhd])(\d.*)$`)

// setDuration sets o.Duration from v. Like oslat, it reads only the first number and its unit.
func (o *OslatOptions) setDuration(v string) error {
	o.TruncatedDuration = ""
	parts := compoundDuration.FindStringSubmatch(strings.ToLower(strings.TrimSpace(v)))
	if parts == nil {
		return setDuration(&o.Duration)(v)
	}
	rest, err := units.ParseDuration(parts[2])
	if err != nil {
		return fmt.Errorf("%q is not a duration; write it like 90, 20m or 1h0m0s", v)
	}
	if rest > 0 {
		o.TruncatedDuration = v
	}
	return setDuration(&o.Duration)(parts[1])
}

func (o *OslatOptions) setWorkload(v string) error {
	if v != noWorkload && v != memmove {
		return fmt.Errorf("%q is not a workload: use no or memmove", v)
	}
	o.Workload = v
	return nil
}

// sizeUnits maps each accepted suffix of a size to its number of bytes. oslat reads only the first letter.
var sizeUnits = map[string]int64{
	"": 1, "b": 1,
	"k": 1 << 10, "kb": 1 << 10, "kib": 1 << 10,
	"m": 1 << 20, "mb": 1 << 20, "mib": 1 << 20,
	"g": 1 << 30, "gb": 1 << 30, "gib": 1 << 30,
}

func (o *OslatOptions) setWorkloadBytes(v string) error {
	const maxBytes = method.MaxMemmove
	text := strings.ToLower(strings.TrimSpace(v))
	suffix := strings.TrimLeft(text, digits)
	unit := sizeUnits[suffix]
	var count int64
	if unit == 0 || setNumber(&count, 1, maxBytes/unit)(strings.TrimSuffix(text, suffix)) != nil {
		return fmt.Errorf("%q is not a size from 1B to 1G; write it like 4K or 1M", v)
	}
	o.WorkloadBytes = count * unit
	return nil
}

// MemmoveBytes returns the number of bytes to copy between two readings of the clock, or 0 if there is no workload.
func (o *OslatOptions) MemmoveBytes() int {
	if o.Workload == memmove {
		return int(o.WorkloadBytes)
	}
	return 0
}

// ParseOslat returns the options in args, a command line of oslat whose first word is the program.
func ParseOslat(args []string) (*OslatOptions, error) {
	o := &OslatOptions{
		Args:          args,
		MainCPU:       -1,
		Duration:      time.Second,
		Width:         microsecond,
		Workload:      noWorkload,
		WorkloadBytes: 16 << 10,
	}
	if err := getopt(o.flags(), args[1:]); err != nil {
		return nil, err
	}
	if o.Duration == 0 {
		return nil, errors.New("--duration must be at least 1 second, and only its first number and unit count")
	}
	if o.Buckets == 0 {
		o.Buckets = 32 * microsecond / min(o.Width, microsecond)
	}
	return o, nil
}

// OslatUsage returns the text that jitter oslat --help prints.
func OslatUsage() string {
	return "Usage: jitter oslat [flags], or oslat [flags] through a link\n\n" +
		"Takes oslat's flags and prints its output.\n\n" +
		flagHelp(new(OslatOptions).flags())
}
