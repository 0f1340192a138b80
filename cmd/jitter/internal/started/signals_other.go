//go:build !linux

package started

import (
	"os"
	"syscall"
)

// Only Linux can watch a command, so none is ever started here.
var forwardedSignals []os.Signal

func cameFromTerminal(syscall.Signal, int) bool { return false }
