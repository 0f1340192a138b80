// Package guest lets a test run on Debian's PREEMPT_RT kernel, in an emulated machine that it is free to alter.
// Only tests may import it.
//
// In any package, give the test a name that starts with TestGuest, and call [Only] first:
//
//	func TestGuestSeesACPUGo(t *testing.T) {
//		guest.Only(t)
//		guest.Set(t, "/sys/devices/system/cpu/cpu3/online", "0")
//		...
//	}
//
// Then run it:
//
//	go run ./internal/testing/guest/boot -run SeesACPUGo ./rt
//
// # The machine
//
// The guest is an amd64 machine or, with -arch arm64, qemu's "virt" board.
// It has four CPUs. CPUs 2 and 3 are isolated and nohz_full, so a test starts on 0 and 1.
// It has cgroup v2, tracefs, debugfs and a loopback interface, but no other network and no disk.
// Busybox's programs, Debian's cyclictest and jitter are on the PATH.
//
// Each test runs as root, in a process of its own, in a directory that holds its package's testdata.
// It times out after a minute, and must not skip.
// All tests share one boot, so each test must undo its changes. The functions here, except Write, undo their own.
// Emulation is slow and uneven: assert what happens, never how fast.
package guest

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
)

const (
	// TestPrefix starts the name of every test that runs in the guest.
	TestPrefix = "TestGuest"
	// KernelArgument is the word on the kernel's command line by which [Only] recognises the guest.
	// Unlike an environment variable, it cannot be set on a host by accident.
	KernelArgument = "takt.disposable_guest=1"
)

// Only skips the test unless it runs in the guest. Every function here that alters the machine calls it too.
func Only(t testing.TB) {
	t.Helper()
	if !strings.HasPrefix(t.Name(), TestPrefix) {
		t.Fatalf("this test would never run: its name must start with %s", TestPrefix)
	}
	cmdline, err := os.ReadFile("/proc/cmdline")
	if err != nil || !slices.Contains(strings.Fields(string(cmdline)), KernelArgument) {
		t.Skip("needs the emulated PREEMPT_RT machine: go run ./internal/testing/guest/boot")
	}
}

// Read returns a file's text, without the space around it.
func Read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testenv.Check(t, err)
	return strings.TrimSpace(string(text))
}

// Write writes value to the kernel's file at path, and does not restore it.
func Write(t testing.TB, path, value string) {
	t.Helper()
	Only(t)
	testenv.Check(t, os.WriteFile(path, []byte(value+"\n"), 0))
}

// Set writes value to the kernel's file at path, and restores the old value when the test ends.
func Set(t testing.TB, path, value string) {
	t.Helper()
	Only(t)
	before := Read(t, path)
	Write(t, path, value)
	t.Cleanup(func() { Write(t, path, before) })
}
