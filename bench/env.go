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
	dir    string // a temporary directory that every user can read
	jitter string // the path of a freshly built jitter command
	self   string // the path of a copy of this program that an unprivileged user can run
	cpus   []int  // the CPUs that this process may use, in ascending order
}

// newBenchEnv builds the programs in a new temporary directory, which close removes.
func newBenchEnv(ctx context.Context) (*benchEnv, error) {
	cpus, err := rt.InheritedCPUs()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "takt-bench-")
	if err != nil {
		return nil, err
	}
	env := &benchEnv{dir: dir, jitter: filepath.Join(dir, "jitter"), self: filepath.Join(dir, "bench"), cpus: cpus}
	if err := env.install(ctx); err != nil {
		env.close()
		return nil, err
	}
	return env, nil
}

// install builds jitter and copies this program into env.dir.
func (env *benchEnv) install(ctx context.Context) error {
	build := exec.CommandContext(ctx, "go", "build", "-C", "..", "-o", env.jitter, "./cmd/jitter")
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
	if err := os.WriteFile(env.self, program, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(env.self, 0o755); err != nil {
		return err
	}
	return os.Chmod(env.dir, 0o755)
}

func (env *benchEnv) close() { _ = os.RemoveAll(env.dir) }

// measuredCPU returns the CPU to which the measuring thread is pinned: the last of env.cpus.
func (env *benchEnv) measuredCPU() int { return env.cpus[len(env.cpus)-1] }

// otherCPUs returns the CPUs that are left for everything else.
func (env *benchEnv) otherCPUs() []int { return env.cpus[:len(env.cpus)-1] }
