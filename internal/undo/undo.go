// Package undo reverts a series of changes.
package undo

import (
	"errors"
	"slices"
)

// A Stack collects the functions that undo changes.
type Stack []func() error

// Keep pushes step if err is nil, and returns err. Pass it the two results of a function that makes a change,
// as in s.Keep(rt.LockMemory()).
func (s *Stack) Keep(step func() error, err error) error {
	if err == nil {
		*s = append(*s, step)
	}
	return err
}

// Run undoes every change, newest first, and returns the errors joined. A second call does nothing.
func (s *Stack) Run() error {
	var errs []error
	for _, step := range slices.Backward(*s) {
		errs = append(errs, step())
	}
	*s = nil
	return errors.Join(errs...)
}
