//go:build !linux

package sweep

// FindKernelTick returns the zero value, since the kernel's tick can be found only on Linux.
func FindKernelTick() KernelTick { return KernelTick{} }
