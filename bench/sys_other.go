//go:build !linux

package main

import "os/exec"

func setProcessAttrs(*exec.Cmd, bool) {}
