//go:build !linux

package sysnum

// Check returns nil, since only Linux uses these calls.
func Check() error { return nil }
