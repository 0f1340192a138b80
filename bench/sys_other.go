//go:build !linux

package main

import (
	"errors"
	"os/exec"
)

var errNotLinux = errors.New("the benchmark runs on Linux only")

func confine(*exec.Cmd, bool)     {}
func allowedCPUs() ([]int, error) { return nil, errNotLinux }
func tryFIFO() error              { return errNotLinux }
