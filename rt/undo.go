package rt

import (
	"errors"
	"slices"
)

// undos collects the steps that take changes back.
type undos []func() error

// run takes every change back, newest first. A second call does nothing.
func (u *undos) run() error {
	var errs []error
	for _, undo := range slices.Backward(*u) {
		errs = append(errs, undo())
	}
	*u = nil
	return errors.Join(errs...)
}
