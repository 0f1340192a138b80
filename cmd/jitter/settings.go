package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/load"
	"github.com/takt/takt/cmd/jitter/internal/profile"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// settings holds the configuration of a measurement, from the flags and from a profile, which is a TOML file of flag values.
type settings struct {
	jitter.Config
	profile     string   // the value of --profile: a path or the name of a built-in profile
	unusedKeys  []string // the profile's keys that are not flags of this command
	loads       []string // the background loads of --load: built-in kinds or shell commands
	loadCPUs    rt.CPUSet
	runningLoad *load.Load        // nil until startLoad has started a load
	labels      map[string]string // the keys and values of --label
	verbose     bool
}

// newSettings returns the command's default settings, which differ from the defaults of [jitter.Config].
func newSettings(duration time.Duration) *settings {
	return &settings{
		Config: jitter.Config{Rate: ticker.Every(200 * time.Microsecond), Duration: duration},
		labels: map[string]string{},
	}
}

// table declares every setting of a measurement, in the order of the help. The flags, the keys of a profile and completion all
// come from the table. A row only parses its value; [jitter.Config.Validate] checks the value later.
func (s *settings) table() []setting {
	return []setting{
		{
			"period", parsedValue(&s.Rate, ticker.ParseRate, profile.Time),
			"`time` between deadlines, or a rate: 50us, 44.1kHz, 30/s (default 200us)",
		},
		{"duration", durationValue(&s.Duration), "`time` to measure: 10s, 12h, 2d; 0 runs until interrupted (default 10s)"},
		{"cpus", cpuSetValue(&s.CPUs), cpusUsage + " (default: those isolated, or else those inherited, of which a poll spares the first)"},
		limitSetting(&s.Limits),
		{
			"load", repeatedValue(s.addLoad, append([]string{"all", "none"}, load.Kinds...)...),
			"background `load`, repeatable: all, some of " + strings.Join(load.Kinds, ",") + ", or a shell command",
		},
		{"load-cpus", cpuSetValue(&s.loadCPUs), "`list` of CPUs for the load (default: those inherited)"},
		{"work", durationValue(&s.Work), "fixed computing for each cycle: the `time` it takes at best speed"},
		{"priority", parsedValue(&s.Priority, parsePriority, profile.Number), "real-time priority, a `number` from 1 to 99 (default 80)"},
		{"policy", wordValue(&s.Policy, "fifo", "rr", "other"), "scheduling `policy`: fifo, rr or other (default fifo; for a poll, other)"},
		{"phase", durationValue(&s.Phase), "move every deadline by this `time`, as off the kernel's tick (default 0)"},
		{"spin", parsedValue(&s.Spin, parseSpin, profile.Time, "auto"), "`time` to busy-wait before each deadline, or auto (default 0)"},
		{"slack", durationValue(&s.Slack), "timer slack, a `time`; real-time policies have none (default 1ns)"},
		{
			"cstates", wordValue(&s.CStates, "keep", "hold", "disable"),
			"`mode` for idle states: keep, hold (/dev/cpu_dma_latency) or disable (sysfs) (default hold)",
		},
		{"exit-latency", durationValue(&s.ExitLatency), "let CPUs use idle states that they leave within this `time` (default 0)"},
		{
			"method", wordValue(&s.Method, method.Names()...),
			"`way` to wait: absolute, callback (ticker.Loop), isolated (in a job), relative or ticker (time.Ticker); " +
				"or poll, which never waits and records the gaps between readings of the clock (default absolute)",
		},
		{
			"trace", wordValue(&s.Trace, "off", "on", "stacks"),
			"`level` of kernel tracing, to explain spikes: off, on or stacks (default on, if allowed)",
		},
		{
			"break-on", parsedValue(&s.BreakOn, parsePositive, profile.Time),
			"stop at the first cycle that is later, or gap that is longer, than this `time`",
		},
		{"trace-mark", boolValue(&s.TraceMark), "with --break-on, mark ftrace at that cycle and stop it"},
		s.labelSetting(),
		verboseSetting(&s.verbose),
	}
}

const cpusUsage = "`list` such as 0,2-5, or all; one pinned thread each"

// measureFlags defines in f every flag that a profile can set: the settings and the output files. It returns the outputs.
func (s *settings) measureFlags(f flags) *outputs {
	f.define(s.table()...)
	return newOutputs(f, formatNames()...)
}

func (s *settings) addLoad(text string) error {
	loads, err := load.Parse(text)
	s.loads = append(s.loads, loads...)
	return err
}

func (s *settings) labelSetting() setting {
	return setting{"label", repeatedValue(s.addLabel), "a `key=value` to keep in the result, repeatable"}
}

func (s *settings) addLabel(text string) error {
	key, value, ok := strings.Cut(text, "=")
	key = strings.TrimSpace(key)
	if !ok || key == "" {
		return fmt.Errorf("%q is not key=value", text)
	}
	s.labels[key] = value
	return nil
}

// inapplicableFlags lists the flags that a method has no use for, and says why.
var inapplicableFlags = map[jitter.Method]struct {
	flags []string
	why   string
}{
	jitter.Poll: {[]string{"period", "spin", "phase", "work", "slack", "samples"}, "reads the clock without pause"},
}

// fitToMethod returns an error if the user set a flag that the chosen method has no use for. It also clears the default period if
// the method has no period.
func (s *settings) fitToMethod(f flags) error {
	if s.Method == jitter.Watch {
		return errors.New("watch is a command of its own; see jitter watch --help")
	}
	inapplicable := inapplicableFlags[s.Method]
	for _, name := range inapplicable.flags {
		if f.Changed(name) {
			return fmt.Errorf("--%s means nothing to --method %s, which %s; leave it out", name, s.Method, inapplicable.why)
		}
	}
	if slices.Contains(inapplicable.flags, "period") {
		s.Rate = ticker.Rate{}
	}
	return nil
}

// inputs returns the files that the run reads, so that no output overwrites them: the profile, and any load program that is given
// by path.
func (s *settings) inputs() (names []string) {
	if s.profile != "" && !slices.Contains(profile.Names(), s.profile) {
		names = append(names, s.profile)
	}
	for _, command := range s.loads {
		program, _, _ := strings.Cut(strings.TrimSpace(command), " ")
		if strings.Contains(program, "/") {
			names = append(names, program)
		}
	}
	return names
}

// annotate adds to r what only the command knows: the command line, the labels, the profile and the load. It returns r.
func (s *settings) annotate(r *jitter.Result, e env) *jitter.Result {
	r.Command, r.Labels = e.args, s.labels
	asked := map[string]string{"profile": s.profile, "load": strings.Join(s.loads, ","), "load-cpus": s.loadCPUs.String()}
	for key, value := range asked {
		if value != "" {
			r.Asked[key], r.Obtained[key] = value, value
		}
	}
	cpus := s.runningLoad.CPUs()
	if len(cpus) > 0 {
		r.Obtained["load-cpus"] = cpus.String()
	}
	r.Notes = append(r.Notes, s.loadNotes(r.Setup.CPUs)...)
	return r
}
