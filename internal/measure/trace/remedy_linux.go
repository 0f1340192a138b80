package trace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// maxUpstreamParanoid is the highest kernel.perf_event_paranoid of the upstream kernel. Debian and Ubuntu add higher levels, at which
// CAP_PERFMON is not enough.
const maxUpstreamParanoid = 2

// withRemedy returns err, an error from opening the trace, with advice on how the user can fix it, if there is any.
func withRemedy(err error) error {
	switch {
	case isLockedDown():
		return fmt.Errorf("%s; the kernel is in lockdown=confidentiality, which forbids tracing even to root", err.Error())
	case errors.Is(err, fs.ErrPermission) && hasCapability(unix.CAP_SYS_ADMIN) && lacksFileAccess(err):
		return fmt.Errorf("%s; only root may read tracefs, so add the capability DAC_READ_SEARCH", err.Error())
	case errors.Is(err, fs.ErrPermission):
		text, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid") // if this fails, paranoid is 0 and the usual advice is given
		paranoid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		// The process has CAP_PERFMON, so err is not wrapped: callers must not match it as fs.ErrPermission.
		if paranoid > maxUpstreamParanoid && hasCapability(unix.CAP_PERFMON) {
			return fmt.Errorf("%s; %s", err.Error(), permissionRemedy(paranoid))
		}
		return fmt.Errorf("%w; %s", err, permissionRemedy(paranoid))
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENODEV), errors.Is(err, unix.ENOSYS):
		return fmt.Errorf("%w; tracing needs an online CPU, and a kernel with CONFIG_PERF_EVENTS and CONFIG_EVENT_TRACING", err)
	}
	return err
}

// lacksFileAccess reports whether err comes from opening a file, and the process has no capability that overrides file permissions.
func lacksFileAccess(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok && !hasCapability(unix.CAP_DAC_READ_SEARCH) && !hasCapability(unix.CAP_DAC_OVERRIDE)
}

// isLockedDown reports whether the kernel is in lockdown=confidentiality. It checks the kernel's command line as well as securityfs,
// which is seldom mounted in a container.
func isLockedDown() bool {
	mode, _ := os.ReadFile("/sys/kernel/security/lockdown")
	commandLine, _ := os.ReadFile("/proc/cmdline")
	return strings.Contains(string(mode), "[confidentiality]") ||
		slices.Contains(strings.Fields(string(commandLine)), "lockdown=confidentiality")
}

func hasCapability(capability int) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[capability/32].Effective&(1<<(capability%32)) != 0
}

func permissionRemedy(paranoid int) string {
	if paranoid > maxUpstreamParanoid {
		return fmt.Sprintf("kernel.perf_event_paranoid is %d, so CAP_PERFMON is not enough: "+
			"run as root or with CAP_SYS_ADMIN, or set it to %d", paranoid, maxUpstreamParanoid)
	}
	return "run as root, and in a container add the capability SYS_ADMIN"
}
