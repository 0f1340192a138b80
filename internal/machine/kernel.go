package machine

import (
	"cmp"
	"compress/gzip"
	"io"
	"os"
	"slices"
	"strings"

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
	build, built := strings.Fields(r.text("proc/sys/kernel/version")), ""
	for _, pair := range [][2]string{{"PREEMPT_NONE", "none"}, {"PREEMPT_VOLUNTARY", "voluntary"}, {"PREEMPT", "full"}, {"PREEMPT_LAZY", "lazy"}} {
		if configured(config, pair[0]) {
			built = pair[1]
		}
	}
	switch {
	case slices.Contains(build, "PREEMPT_RT") || slices.Contains(build, "RT") || r.text("sys/kernel/realtime") == "1":
		return "rt"
	case slices.Contains(build, "PREEMPT_DYNAMIC"):
		_, chosen, _ := strings.Cut(r.text("sys/kernel/debug/sched/preempt"), "(")
		chosen, _, _ = strings.Cut(chosen, ")")
		if model := cmp.Or(chosen, r.bootOption("preempt")); slices.Contains([]string{"none", "voluntary", "full", "lazy"}, model) {
			return model
		}
	case slices.Contains(build, "PREEMPT"):
		return cmp.Or(built, "full")
	}
	return built
}

// offloadedRCU returns the CPUs whose RCU callbacks run elsewhere. nohz_full implies that.
func (r Root) offloadedRCU(config string, online rt.CPUSet) string {
	option := r.bootOption("rcu_nocbs")
	if config != "" && !configured(config, "RCU_NOCB_CPU") {
		return None
	}
	if option == "all" || (option == "" && configured(config, "RCU_NOCB_CPU_DEFAULT_ALL") && len(r.CPUList("nohz_full")) == 0) {
		return online.String()
	}
	cpus, err := rt.ParseCPUSet(option)
	if _, ok := r.Text("proc/cmdline"); err != nil || !ok {
		return ""
	}
	return cmp.Or(append(cpus, r.CPUList("nohz_full")...).String(), None)
}
