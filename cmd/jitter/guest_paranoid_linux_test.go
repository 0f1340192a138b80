package main

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/guest"
)

const nobodyID = 65534

// measureWithCapability makes a brief run as nobody, with that capability and those for priority and locked memory.
// It returns the exit code, and the output on one line.
func measureWithCapability(t *testing.T, capability uintptr, flags string) (code int, output string) {
	t.Helper()
	cmd := exec.Command("jitter", strings.Fields("--cpus 3 --period 5ms "+flags+briefRunFlags)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Credential:  &syscall.Credential{Uid: nobodyID, Gid: nobodyID},
		AmbientCaps: []uintptr{capability, unix.CAP_SYS_NICE, unix.CAP_IPC_LOCK},
	}
	text, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), strings.Join(strings.Fields(string(text)), " ")
}

func TestGuestNamesTheSysctlThatRefusesPerfmon(t *testing.T) {
	guest.Only(t)
	const paranoid = "/proc/sys/kernel/perf_event_paranoid"
	guest.Set(t, paranoid, "3")
	guest.Run(t, "mount", "-o", "remount,gid=65534,mode=750", "/sys/kernel/tracing")
	t.Cleanup(func() { guest.Run(t, "mount", "-o", "remount,gid=0,mode=700", "/sys/kernel/tracing") })

	for flags, wantCode := range map[string]int{"--trace on": 1, "--cstates keep": 0, "": 0} {
		code, output := measureWithCapability(t, unix.CAP_PERFMON, flags)
		if code != wantCode || !strings.Contains(output, "kernel.perf_event_paranoid is 3") || !strings.Contains(output, "CAP_SYS_ADMIN") {
			t.Errorf("flags %q: exit code %d, want %d with the sysctl and the capability:\n%s", flags, code, wantCode, output)
		}
	}

	code, output := measureWithCapability(t, unix.CAP_SYS_ADMIN, "--trace on")
	if code != 0 {
		t.Errorf("CAP_SYS_ADMIN is no remedy:\n%s", output)
	}
	guest.Write(t, paranoid, "2")
	code, output = measureWithCapability(t, unix.CAP_PERFMON, "--trace on")
	if code != 0 {
		t.Errorf("lowering the sysctl is no remedy:\n%s", output)
	}
}
