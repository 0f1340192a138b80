package guest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
)

// Run runs a program that must succeed, and returns its standard output.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	p := Start(t, program, args...)
	code := p.Wait()
	if code != 0 {
		t.Fatalf("%s exited with %d", program, code)
	}
	return p.Stdout()
}

// A Process is a program that a test started.
type Process struct {
	PID int

	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr string // the paths of the files that receive the process's output
}

// Start starts a program. When the test ends its process group is killed, and if the test failed its output is logged.
func Start(t testing.TB, program string, args ...string) *Process {
	t.Helper()
	Only(t)
	dir := t.TempDir()
	stdout := testenv.Must(os.Create(filepath.Join(dir, "stdout")))
	defer stdout.Close()
	stderr := testenv.Must(os.Create(filepath.Join(dir, "stderr")))
	defer stderr.Close()

	cmd := exec.Command(program, args...)
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	testenv.Check(t, cmd.Start())
	p := &Process{PID: cmd.Process.Pid, t: t, cmd: cmd, stdout: stdout.Name(), stderr: stderr.Name()}
	t.Cleanup(func() {
		_ = syscall.Kill(-p.PID, syscall.SIGKILL) // fails if every process of the group has ended
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("%s\n%s\n%s", cmd, p.Stdout(), p.Stderr())
		}
	})
	return p
}

// Wait waits for the process to end. It returns the exit code, which is -1 after a fatal signal.
func (p *Process) Wait() int {
	p.t.Helper()
	err := p.cmd.Wait()
	_, exited := errors.AsType[*exec.ExitError](err)
	if !exited {
		testenv.Check(p.t, err)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stdout returns what the process has written to standard output so far.
func (p *Process) Stdout() string { return Read(p.t, p.stdout) }

// Stderr returns what the process has written to standard error so far.
func (p *Process) Stderr() string { return Read(p.t, p.stderr) }

// Await calls done until it returns true, and fails the test if that takes half a minute. what names the condition in the failure.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Cgroup makes a cgroup with the cpu and cpuset controllers, and returns its directory.
// When the test ends its processes are killed and it is removed.
func Cgroup(t testing.TB) string {
	t.Helper()
	Write(t, "/sys/fs/cgroup/cgroup.subtree_control", "+cpu +cpuset")
	dir, err := os.MkdirTemp("/sys/fs/cgroup", "test") //nolint:usetesting // only a directory here is a cgroup
	testenv.Check(t, err)
	t.Cleanup(func() {
		Write(t, dir+"/cgroup.kill", "1")
		Await(t, "the cgroup to empty", func() bool { return strings.Contains(Read(t, dir+"/cgroup.events"), "populated 0") })
		testenv.Check(t, os.Remove(dir))
	})
	return dir
}

// StartIn is like Start, but runs the program in the cgroup whose directory is cgroup.
func StartIn(t testing.TB, cgroup, program string, args ...string) *Process {
	t.Helper()
	const enter = `echo $$ >"$0/cgroup.procs" && exec "$@"`
	return Start(t, "sh", append([]string{"-c", enter, cgroup, program}, args...)...)
}
