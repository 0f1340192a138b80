//go:build !linux

package dropin

import (
	"os"
	"runtime"
)

type statusSignals chan os.Signal

func listenForStatus() statusSignals { return nil }

func (*Run) printStatus(os.Signal) {}

func (*Run) stopStatus(statusSignals) {}

func machineName() string { return runtime.GOARCH }
