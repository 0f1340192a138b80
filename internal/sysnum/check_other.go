//go:build !linux

package sysnum

// Check finds nothing amiss where the calls are not used.
func Check() error { return nil }
