package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"
)

// describeMachine returns a line with the kernel's version, the number and model of cpus, and the Go version.
func describeMachine(cpus []int) string {
	model := procField(readProc("cpuinfo"), "model name")
	return fmt.Sprintf("Linux %s (%s); %d × %s; %s %s",
		readProc("sys/kernel/osrelease"), readProc("sys/kernel/version"),
		len(cpus), cmp.Or(model, "CPU"), runtime.Version(), runtime.GOARCH)
}

// readProc returns the trimmed contents of /proc/name, or "" if the file cannot be read.
func readProc(name string) string {
	text, _ := os.ReadFile("/proc/" + name)
	return strings.TrimSpace(string(text))
}

// procField returns the value of the first "key: value" line in text, or "" if there is none.
func procField(text, key string) string {
	for line := range strings.Lines(text) {
		k, v, ok := strings.Cut(line, ":")
		if ok && strings.TrimSpace(k) == key {
			return strings.TrimSpace(v)
		}
	}
	return ""
}

// procBytes returns the size in bytes on the "key: N kB" line of text, and whether there is such a line.
func procBytes(text, key string) (float64, bool) {
	var kib float64
	_, err := fmt.Sscanf(procField(text, key), "%f kB", &kib)
	return kib * 1024, err == nil
}
