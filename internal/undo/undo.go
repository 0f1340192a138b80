// Package undo takes changes back.
package undo

import (
	"errors"
	"slices"
)

// A Stack collects the steps that take changes back.
type Stack []func() error

// Keep takes the results of a change. It keeps the step if the change succeeded, and returns err.
func (s *Stack) Keep(step func() error, err error) error {
	if err == nil {
		*s = append(*s, step)
	}
	return err
}

// Run takes every change back, newest first. A second call does nothing.
func (s *Stack) Run() error {
	var errs []error
	for _, step := range slices.Backward(*s) {
		errs = append(errs, step())
	}
	*s = nil
	return errors.Join(errs...)
}
