package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/takt/takt/rt"
)

// A need returns an error if the machine lacks something that a suite requires.
type need func(*benchEnv) error

// realTime requires SCHED_FIFO, locked memory and /dev/cpu_dma_latency.
func realTime(*benchEnv) error {
	if os.Geteuid() != 0 {
		return errors.New("needs root")
	}
	undo, err := rt.LockThread(rt.Config{Priority: priority})
	if err != nil {
		return fmt.Errorf("needs SCHED_FIFO, which the kernel refuses even to root (see docs/privileges.md): %w", err)
	}
	return undo()
}

func twoCPUs(env *benchEnv) error {
	if len(env.cpus) < 2 {
		return errors.New("needs two CPUs")
	}
	return nil
}

// needProgram returns a need for the program called name. Its error names debianPackage, which installs the program.
func needProgram(name, debianPackage string) need {
	return func(*benchEnv) error {
		if _, err := exec.LookPath(name); err != nil {
			return fmt.Errorf("needs %s (Debian's %s package)", name, debianPackage)
		}
		return nil
	}
}
