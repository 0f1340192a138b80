package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/takt/takt/rt"
)

// A benchEnv is the environment that contenders run in: the programs, and the CPUs.
type benchEnv struct {
	dir    string // temporary, and readable by every user
	jitter string // the jitter command, freshly built
	self   string // a copy of this program that an unprivileged user can run
	cpus   []int  // those this process may use, ascending
}

func newLab(ctx context.Context) (*benchEnv, error) {
	cpus, err := rt.InheritedCPUs()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "takt-bench-")
	if err != nil {
		return nil, err
	}
	l := &benchEnv{dir: dir, jitter: filepath.Join(dir, "jitter"), self: filepath.Join(dir, "bench"), cpus: cpus}
	if err := l.install(ctx); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// install builds jitter and copies this program into l.dir.
func (l *benchEnv) install(ctx context.Context) error {
	build := exec.CommandContext(ctx, "go", "build", "-C", "..", "-o", l.jitter, "./cmd/jitter")
	out, err := build.CombinedOutput()
	if err != nil {
		return fmt.Errorf("building ../cmd/jitter (run this as `go run -C bench .`): %w\n%s", err, out)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	if err := os.WriteFile(l.self, program, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(l.self, 0o755); err != nil {
		return err
	}
	return os.Chmod(l.dir, 0o755)
}

func (l *benchEnv) close() { _ = os.RemoveAll(l.dir) }

// measuredCPU returns the CPU on which a single sampler runs.
func (l *benchEnv) measuredCPU() int { return l.cpus[len(l.cpus)-1] }

// otherCPUs returns the CPUs that are left for everything else.
func (l *benchEnv) otherCPUs() []int { return l.cpus[:len(l.cpus)-1] }
