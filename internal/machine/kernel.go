package machine

import (
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/takt/takt/rt"
)

// kernelConfig returns the text of the kernel's build configuration, or "" if it cannot be read.
// Every parameter named config in this package holds that text.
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

// hasOption reports whether config, the kernel's configuration, has CONFIG_option=y.
func hasOption(config, option string) bool {
	return strings.Contains("\n"+config, "\nCONFIG_"+option+"=y")
}

// bootOption returns the value of the last name=value on the kernel's command line, or "" if there is none.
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

// The kernel's preemption models.
const (
	PreemptRT        = "rt"
	PreemptFull      = "full"
	PreemptLazy      = "lazy"
	PreemptVoluntary = "voluntary"
	PreemptNone      = "none"
)

// preemption returns the preemption model in use, or "" if it is unknown.
func (r Root) preemption(config string) string {
	build := strings.Fields(r.text("proc/sys/kernel/version"))
	atBuild := configuredPreemption(config)
	switch {
	case slices.Contains(build, "PREEMPT_RT") || slices.Contains(build, "RT") || r.text("sys/kernel/realtime") == "1":
		return PreemptRT
	case slices.Contains(build, "PREEMPT_DYNAMIC"):
		chosen := between(r.text("sys/kernel/debug/sched/preempt"), "(", ")")
		if slices.Contains([]string{PreemptNone, PreemptVoluntary, PreemptFull, PreemptLazy}, chosen) {
			return chosen
		}
		requested := r.bootOption("preempt")
		if requested != "" {
			return r.acceptedPreemption(config, requested)
		}
	case slices.Contains(build, "PREEMPT"):
		return cmp.Or(atBuild, PreemptFull)
	}
	return atBuild
}

// acceptedPreemption returns requested, the value of preempt=, or "" if the kernel may have rejected it. From Linux 7.0, an architecture
// that has lazy preemption offers only the models lazy and full.
func (r Root) acceptedPreemption(config, requested string) string {
	const hasLazy = "ARCH_HAS_PREEMPT_LAZY"
	accepted := false
	switch requested {
	case PreemptFull:
		accepted = true
	case PreemptLazy:
		accepted = hasOption(config, hasLazy)
	case PreemptNone, PreemptVoluntary:
		accepted = !r.release().atLeast(7, 0) || builtWithout(config, hasLazy)
	}
	if !accepted {
		return ""
	}
	return requested
}

// A release is a kernel's version, such as "6.12.0-rt".
type release string

func (r Root) release() release { return release(r.text("proc/sys/kernel/osrelease")) }

// atLeast reports whether the release is known to be major.minor or later.
func (r release) atLeast(major, minor int) bool {
	var gotMajor, gotMinor int
	_, _ = fmt.Sscanf(string(r), "%d.%d", &gotMajor, &gotMinor)
	return gotMajor > major || (gotMajor == major && gotMinor >= minor)
}

// hasFairServer reports whether the kernel has the fair server, which runs starved ordinary tasks ahead of real-time tasks.
func (r release) hasFairServer() bool { return r.atLeast(6, 12) }

// configuredPreemption returns the preemption model that the kernel was built with, or "" if it is unknown.
func configuredPreemption(config string) string {
	switch {
	case hasOption(config, "PREEMPT_LAZY"):
		return PreemptLazy
	case hasOption(config, "PREEMPT"):
		return PreemptFull
	case hasOption(config, "PREEMPT_VOLUNTARY"):
		return PreemptVoluntary
	case hasOption(config, "PREEMPT_NONE"):
		return PreemptNone
	}
	return ""
}

// builtWithout reports whether the kernel is known to lack option.
func builtWithout(config, option string) bool { return config != "" && !hasOption(config, option) }

func optionFact(config, option string) Fact[Switch] {
	return Fact[Switch]{Value: Switch(hasOption(config, option)), Known: config != ""}
}

// builtNoHZFull returns whether the kernel has NO_HZ_FULL. Only a kernel with that option has the file nohz_full, so config is a fallback.
func (r Root) builtNoHZFull(config string) Fact[Switch] {
	if r.exists(CPUDir + "isolated") {
		return known(Switch(r.exists(CPUDir + "nohz_full")))
	}
	return optionFact(config, "NO_HZ_FULL")
}

func (r Root) noHZFull(config string) Fact[CPUs] {
	if r.builtNoHZFull(config) == known(Switch(false)) {
		return known(CPUs(nil))
	}
	return r.cpuListFact("nohz_full")
}

// builtRCUOffload returns whether the kernel has RCU_NOCB_CPU. Without config, it looks for a parameter that only a kernel with that option
// has (kernel/rcu/tree_nocb.h).
func (r Root) builtRCUOffload(config string) Fact[Switch] {
	const parameters = "sys/module/rcutree/parameters/"
	if config == "" && r.exists(parameters) {
		return known(Switch(r.exists(parameters + "rcu_nocb_gp_stride")))
	}
	return optionFact(config, "RCU_NOCB_CPU")
}

// offloadedRCU returns the CPUs whose RCU callbacks run elsewhere. They include every nohz_full CPU.
func (r Root) offloadedRCU(config string, online rt.CPUSet) Fact[CPUs] {
	if r.builtRCUOffload(config) == known(Switch(false)) {
		return known(CPUs(nil))
	}
	option := r.bootOption("rcu_nocbs")
	tickless := r.CPUList("nohz_full")
	allByDefault := option == "" && len(tickless) == 0 && hasOption(config, "RCU_NOCB_CPU_DEFAULT_ALL")
	if allByDefault {
		return Fact[CPUs]{Value: CPUs(online), Known: len(online) > 0}
	}
	cpus, ok := r.bootCPUList(option)
	if !ok || !r.exists("proc/cmdline") {
		return Fact[CPUs]{}
	}
	return known(CPUs(append(cpus, tickless...).Without(nil)))
}

// bootCPUList parses a CPU list in the syntax of the kernel's command line (lib/bitmap-str.c): "N" is the last CPU,
// "all" is 0-N, and "0-7:2/4" takes the first two of every four.
func (r Root) bootCPUList(text string) (cpus rt.CPUSet, ok bool) {
	possible := slices.Concat(r.CPUList("possible"), r.CPUList("online"))
	if len(possible) > 0 {
		last := strconv.Itoa(slices.Max(possible))
		text = strings.NewReplacer("all", "0-"+last, "N", last).Replace(text)
	}
	for part := range strings.SplitSeq(text, ",") {
		span, pattern, grouped := strings.Cut(part, ":")
		inRange, err := rt.ParseCPUSet(span)
		used, group := 1, 1
		if err == nil && grouped {
			_, err = fmt.Sscanf(pattern, "%d/%d", &used, &group)
		}
		if err != nil || group < 1 || used > group {
			return nil, false
		}
		for i, cpu := range inRange {
			if i%group < used {
				cpus = append(cpus, cpu)
			}
		}
	}
	return cpus, true
}
