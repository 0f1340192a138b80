//go:build !linux

package sweep

// FindKernelTick knows only Linux's tick.
func FindKernelTick() KernelTick { return KernelTick{} }
