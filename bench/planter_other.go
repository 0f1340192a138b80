//go:build !linux

package main

import (
	"errors"
	"io"
)

func servePlanter(io.Writer, []string) error { return errors.ErrUnsupported }
