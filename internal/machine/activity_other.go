//go:build !linux

package machine

func currentCPU() int { return -1 }
