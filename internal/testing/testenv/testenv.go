// Package testenv holds the helpers that tests share. Some of them skip a test that the machine cannot run, and say why.
// Only tests may import it.
package testenv

import (
	"os"
	"os/exec"
	"runtime"
	"testing"
)

// Program returns the path of the named program. If it is not installed the
// test is skipped, or fails when CI=true: there, a missing program is a mistake
// in the setup and must not pass unnoticed.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	requireInstalled(t, name, err)
	return path
}

// File returns path. If the file is not installed, it skips or fails the test as Program does.
func File(t testing.TB, path string) string {
	t.Helper()
	_, err := os.Stat(path)
	requireInstalled(t, path, err)
	return path
}

func requireInstalled(t testing.TB, name string, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI must install %s: %v", name, err)
	} else if err != nil {
		t.Skipf("needs %s: %v", name, err)
	}
}

// Root skips the test unless it runs as root.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
}

// RealTime skips the test unless a thread may enter SCHED_FIFO at priority 80,
// the project's default.
func RealTime(t testing.TB) {
	t.Helper()
	if err := tryFIFO(80); err != nil {
		t.Skipf("needs permission to use SCHED_FIFO: %v", err)
	}
}

// CPUs skips the test unless the process started with at least n usable CPUs.
func CPUs(t testing.TB, n int) {
	t.Helper()
	have := runtime.NumCPU()
	if have < n {
		t.Skipf("needs %d CPUs, has %d", n, have)
	}
}
