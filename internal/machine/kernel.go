package machine

import (
	"cmp"
	"compress/gzip"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/takt/takt/rt"
)

// kernelConfig returns the options that the kernel was built with, or "".
func (r Root) kernelConfig() string {
	if f, err := os.Open(r.Path("proc/config.gz")); err == nil {
		defer f.Close()
		if inflated, err := gzip.NewReader(f); err == nil {
			text, _ := io.ReadAll(inflated)
			return string(text)
		}
	}
	return r.text("boot/config-" + r.text("proc/sys/kernel/osrelease"))
}

func configured(config, option string) bool {
	return strings.Contains("\n"+config, "\nCONFIG_"+option+"=y")
}

// bootOption returns the last value that the kernel's command line gives name.
func (r Root) bootOption(name string) (value string) {
	for word := range strings.FieldsSeq(r.text("proc/cmdline")) {
		if word == "--" { // the rest is for init
			break
		}
		if v, ok := strings.CutPrefix(word, name+"="); ok {
			value = v
		}
	}
	return value
}

// preemption returns rt, full, lazy, voluntary or none.
func (r Root) preemption(config string) string {
	build := strings.Fields(r.text("proc/sys/kernel/version"))
	built := configuredPreemption(config)
	switch {
	case slices.Contains(build, "PREEMPT_RT") || slices.Contains(build, "RT") || r.text("sys/kernel/realtime") == "1":
		return "rt"
	case slices.Contains(build, "PREEMPT_DYNAMIC"):
		_, chosen, _ := strings.Cut(r.text("sys/kernel/debug/sched/preempt"), "(")
		chosen, _, _ = strings.Cut(chosen, ")")
		model := cmp.Or(chosen, r.bootOption("preempt"))
		if slices.Contains([]string{"none", "voluntary", "full", "lazy"}, model) {
			return model
		}
	case slices.Contains(build, "PREEMPT"):
		return cmp.Or(built, "full")
	}
	return built
}

// configuredPreemption returns the model that the kernel was built with, or "".
func configuredPreemption(config string) string {
	switch {
	case configured(config, "PREEMPT_LAZY"):
		return "lazy"
	case configured(config, "PREEMPT"):
		return "full"
	case configured(config, "PREEMPT_VOLUNTARY"):
		return "voluntary"
	case configured(config, "PREEMPT_NONE"):
		return "none"
	}
	return ""
}

// builtWithout reports whether the kernel is known to lack an option.
func builtWithout(config, option string) bool { return config != "" && !configured(config, option) }

func (r Root) noHZFull(config string) Fact[CPUs] {
	if builtWithout(config, "NO_HZ_FULL") {
		return known(CPUs(nil))
	}
	return r.cpuListFact("nohz_full")
}

// offloadedRCU returns the CPUs whose RCU callbacks run elsewhere. nohz_full implies that.
func (r Root) offloadedRCU(config string, online rt.CPUSet) Fact[CPUs] {
	if builtWithout(config, "RCU_NOCB_CPU") {
		return known(CPUs(nil))
	}
	option := r.bootOption("rcu_nocbs")
	tickless := r.CPUList("nohz_full")
	allByDefault := option == "" && len(tickless) == 0 && configured(config, "RCU_NOCB_CPU_DEFAULT_ALL")
	if option == "all" || allByDefault {
		return Fact[CPUs]{Value: CPUs(online), Known: len(online) > 0}
	}
	cpus, err := rt.ParseCPUSet(option)
	if _, ok := r.Text("proc/cmdline"); err != nil || !ok {
		return Fact[CPUs]{}
	}
	return known(CPUs(append(cpus, tickless...).Without(nil)))
}

// RTThrottling returns how long in each period real-time threads may run. Both are
// 0 if that is unknown.
func (r Root) RTThrottling() (runtime, period time.Duration) {
	text := r.text("proc/sys/kernel/sched_rt_runtime_us")
	runtime = microseconds(text)
	period = microseconds(r.text("proc/sys/kernel/sched_rt_period_us"))
	if text == "-1" {
		runtime = period
	}
	if runtime < 0 || period <= 0 {
		return 0, 0
	}
	return runtime, period
}

func (r Root) rtThrottling() Fact[Throttling] {
	runtime, period := r.RTThrottling()
	switch {
	case period == 0:
		return Fact[Throttling]{}
	case runtime >= period:
		return known(Throttling{})
	}
	return known(Throttling{Quota{Runtime: runtime, Period: period}})
}
