package files

import (
	"context"
	"errors"
)

var errInterrupted = errors.New("interrupted")

// UnlessInterrupted gives up on use, which may be waiting for a terminal or a pipe, when ctx ends.
func UnlessInterrupted[T any](ctx context.Context, use func() (T, error)) (none T, _ error) {
	var v T
	done := make(chan error, 1)
	go func() {
		var err error
		v, err = use()
		done <- err
	}()
	select {
	case err := <-done:
		return v, err
	case <-ctx.Done():
		return none, errInterrupted
	}
}
