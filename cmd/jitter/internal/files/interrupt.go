package files

import (
	"context"
	"errors"
)

var errInterrupted = errors.New("interrupted")

// UnlessInterrupted returns the result of call, or an error if ctx ends first.
// call may be blocked on a terminal or a pipe, and is then left running.
func UnlessInterrupted[T any](ctx context.Context, call func() (T, error)) (none T, _ error) {
	var v T
	done := make(chan error, 1)
	go func() {
		var err error
		v, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return v, err
	case <-ctx.Done():
		return none, errInterrupted
	}
}
