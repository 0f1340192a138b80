//go:build !linux

package sample

type rusage struct{}

func (*rusage) read(*usageCounts) {}

func rawWrite(uintptr, []byte) {}

func mapMemory(size int) ([]byte, error) { return make([]byte, size), nil }

func unmapMemory([]byte) error { return nil }
