//go:build !linux

package load

import (
	"context"
	"errors"

	"github.com/takt/takt/rt"
)

// A Load needs Linux.
type Load struct{}

// Start needs Linux.
func Start(context.Context, []string, rt.CPUSet, func()) (*Load, error) {
	return nil, errors.ErrUnsupported
}

// Monitor needs Linux.
func (*Load) Monitor(func(note string)) {}

// CPUs needs Linux.
func (*Load) CPUs() rt.CPUSet { return nil }

// Stop needs Linux.
func (*Load) Stop() error { return nil }

// IsChild needs Linux.
func IsChild([]string) bool { return false }

// Serve needs Linux.
func Serve(string) error { return errors.ErrUnsupported }
