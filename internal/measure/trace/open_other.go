//go:build !linux

package trace

import (
	"errors"
	"fmt"
)

// Open fails, because tracing needs Linux.
func Open(Options) (*Recorder, error) {
	return nil, fmt.Errorf("tracing needs Linux: %w", errors.ErrUnsupported)
}

// Close does nothing.
func (r *Recorder) Close() error { return nil }

// CheckVisible is never called, since Open fails.
func (*Recorder) CheckVisible() error { return nil }
