//go:build !linux

package load

import (
	"context"
	"errors"

	"github.com/takt/takt/rt"
)

// Start needs Linux.
func Start(context.Context, []string, rt.CPUSet, func()) (stop func() error, err error) {
	return nil, errors.ErrUnsupported
}

// IsChild needs Linux.
func IsChild([]string) bool { return false }

// Serve needs Linux.
func Serve(string) error { return errors.ErrUnsupported }
