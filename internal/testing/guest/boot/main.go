// Boot runs the module's TestGuest tests on Debian's PREEMPT_RT kernel, under emulation. Package guest says how to write one.
//
//	go run ./internal/testing/guest/boot [-arch arm64] [-run REGEXP] [PACKAGE...]
//
// It needs Debian 12 with cpio and qemu-system-x86 or qemu-system-arm, and no privileges.
// It fails if a test fails or skips, if there is none to run, or if the guest hangs.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
)

func main() {
	archName := flag.String("arch", "amd64", "the guest's `architecture`: amd64 or arm64")
	pattern := flag.String("run", "", "run only the tests whose names match this `regexp`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err := run(ctx, *archName, *pattern, flag.Args())
	if err != nil {
		fmt.Fprintln(os.Stderr, "guest:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, archName, pattern string, packages []string) error {
	i := slices.IndexFunc(arches, func(a arch) bool { return a.name == archName })
	if i < 0 {
		return fmt.Errorf("-arch is %q, not amd64 or arm64", archName)
	}
	a := arches[i]
	for _, program := range []string{a.qemu, "cpio"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%w (install %s and cpio)", err, a.qemuPackage)
		}
	}
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	tests, err := findTests(ctx, a, wanted, packages)
	if err != nil {
		return err
	}
	debian, err := fetchDebianFiles(ctx, a)
	if err != nil {
		return err
	}
	workDir, err := os.MkdirTemp("", "takt-guest")
	if err != nil {
		return err
	}
	defer os.RemoveAll(workDir)
	initramfs, err := buildInitramfs(ctx, a, workDir, debian, tests)
	if err != nil {
		return err
	}
	return emulate(ctx, a, workDir, debian, initramfs, tests)
}

// command returns a command whose standard error is that of this program.
func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = os.Stderr
	return cmd
}

// goCommand returns a go command that builds static programs for the guest.
func goCommand(ctx context.Context, a arch, args ...string) *exec.Cmd {
	cmd := command(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+a.name)
	return cmd
}
