package machine

import (
	"fmt"
	"strings"
	"time"

	"github.com/takt/takt/internal/units"
)

// Map returns the facts as a result saves them: the text of each fact, by key.
func (f Facts) Map() map[string]string {
	saved := map[string]string{}
	for key, field := range f.fields() {
		saved[key] = field.String()
	}
	return saved
}

// ParseFacts is the inverse of [Facts.Map], for opening a saved result. A fact that is missing or malformed is unknown.
func ParseFacts(saved map[string]string) Facts {
	var f Facts
	for key, field := range f.fields() {
		field.load(saved[key])
	}
	return f
}

// fields returns a savedField for each fact of f, by the fact's key in a result.
func (f *Facts) fields() map[string]savedField {
	return map[string]savedField{
		"host":             bind(&f.Host, parseName),
		"kernel":           bind(&f.Kernel, parseName),
		"kernel_build":     bind(&f.KernelBuild, parseName),
		"arch":             bind(&f.Arch, parseName),
		"cpu":              bind(&f.CPU, parseName),
		"microcode":        bind(&f.Microcode, parseName),
		"model":            bind(&f.Model, parseName),
		"bios":             bind(&f.BIOS, parseName),
		"online":           bind(&f.Online, parseCPUs),
		"preemption":       bind(&f.Preemption, parseName),
		"timer_resolution": bind(&f.TimerResolution, parseDuration),
		"clocksource":      bind(&f.Clocksource, parseName),
		"tsc_flags":        bind(&f.TSCFlags, parseWords),
		"isolated":         bind(&f.Isolated, parseCPUs),
		"nohz_full":        bind(&f.NoHZFull, parseCPUs),
		"rcu_nocbs":        bind(&f.RCUOffloaded, parseCPUs),
		"irqs":             bind(&f.IRQs, parseIRQs),
		"governor":         bind(&f.Governors, parseGovernors),
		"turbo":            bind(&f.Turbo, parseSwitch),
		"idle_states":      bind(&f.IdleStates, parseIdleStates),
		"smt":              bind(&f.SMT, parseSwitch),
		"rt_throttling":    bind(&f.RTThrottling, parseThrottling),
		"cgroup_cpu":       bind(&f.CgroupCPU, parseQuota),
		"cgroup_rt":        bind(&f.CgroupRT, parseRTBudget),
		"virtualisation":   bind(&f.Guest, parseGuest),
		"privileges":       bind(&f.Privileges, parseWords),

		"clocksources":          bind(&f.Clocksources, parseWords),
		"config_no_hz_full":     bind(&f.BuiltNoHZFull, parseSwitch),
		"config_rcu_nocb_cpu":   bind(&f.BuiltRCUOffload, parseSwitch),
		"config_rt_group_sched": bind(&f.BuiltRTGroups, parseSwitch),
		"fair_server":           bind(&f.FairServer, parseThrottling),

		"thp":             bind(&f.HugePages, parseName),
		"ksm":             bind(&f.KSM, parseSwitch),
		"damon":           bind(&f.DAMON, parseSwitch),
		"workqueue_cpus":  bind(&f.WorkqueueCPUs, parseCPUs),
		"timer_migration": bind(&f.TimerMigration, parseSwitch),
		"vmstat_interval": bind(&f.VMStatInterval, parseDuration),
		"watchdog_cpus":   bind(&f.WatchdogCPUs, parseCPUs),
	}
}

// A savedField prints one fact, and loads it back from that text.
type savedField struct {
	fmt.Stringer
	load func(text string)
}

// bind returns the savedField of fact. Text is accepted only if the parsed value prints as that same text, so parse need not look for
// errors.
func bind[T any](fact *Fact[T], parse func(string) T) savedField {
	return savedField{Stringer: fact, load: func(text string) {
		parsed := known(parse(text))
		if textFact(text).Known && parsed.String() == text {
			*fact = parsed
		}
	}}
}

func parseName(text string) string   { return text }
func parseSwitch(text string) Switch { return text == "on" }
func parseCPUs(text string) CPUs     { return CPUs(cpuSet(text)) }
func parseGuest(text string) Guest   { return text == "guest" }

func parseDuration(text string) time.Duration {
	d, _ := units.ParseDuration(text)
	return d
}

func parseWords(text string) Words {
	if text == None {
		return nil
	}
	return strings.Fields(text)
}

func parseIRQs(text string) (irqs IRQs) {
	_, _ = fmt.Sscanf(text, "%d of %d", &irqs.OnCPUs, &irqs.Total)
	return irqs
}

func parseGovernors(text string) (governors Governors) {
	for name := range strings.FieldsSeq(text) {
		governors = append(governors, textFact(name))
	}
	return governors
}

func parseIdleStates(text string) IdleStates {
	states := IdleStates{NoDriver: text == noIdleDriver}
	if states.NoDriver {
		return states
	}
	for state := range strings.SplitSeq(text, ", ") {
		space := strings.LastIndexByte(state, ' ') // a name may hold spaces too
		if space >= 0 {
			states.Enabled = append(states.Enabled, IdleState{state[:space], parseDuration(state[space+1:])})
		}
	}
	return states
}

func parseQuota(text string) Quota {
	runtime, period, _ := strings.Cut(text, " in ")
	return Quota{parseDuration(runtime), parseDuration(period)}
}

func parseThrottling(text string) Throttling { return Throttling{parseQuota(text)} }

func parseRTBudget(text string) RTBudget {
	return RTBudget{Runtime: parseDuration(text), Limited: text != "unlimited"}
}
