package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/takt/takt/internal/testing/guest"
)

const (
	// With panic=-1 and qemu's -no-reboot, a kernel panic ends the emulator.
	kernelArguments = "quiet panic=-1 isolcpus=domain,managed_irq,2-3 nohz_full=2-3 rcu_nocbs=2-3 irqaffinity=0-1 " + guest.KernelArgument

	// hangTimeout is how long the guest may go without finishing a test: a test's timeout of a minute, plus time to boot.
	hangTimeout = 90 * time.Second

	// exitMark comes before the exit code that init prints after each test.
	exitMark = "guest: exit "
)

// emulate boots the guest, which runs the tests, and copies the guest's output to standard output. It returns an error unless every
// test passes.
func emulate(ctx context.Context, a arch, workDir string, debian debianFiles, initramfs string, tests []test) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	console := filepath.Join(workDir, "console")
	options := []string{
		// With a host thread for each CPU, the guest can crash as it patches its code to turn a tracepoint on.
		"-accel", "tcg,thread=single", "-smp", "4", "-m", "1024",
		"-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
		"-serial", "file:" + console, "-chardev", "stdio,id=output",
		"-kernel", debian.kernel, "-initrd", initramfs,
		"-append", fmt.Sprintf("%s %s -- %s", a.arguments, kernelArguments, a.outputPort),
	}
	cmd := command(ctx, a.qemu, append(options, a.hardware...)...)
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	start := time.Now()
	watchdog := time.AfterFunc(hangTimeout, func() { cancel(fmt.Errorf("the guest hung for %v", hangTimeout)) })
	defer watchdog.Stop()

	failure := checkOutput(io.TeeReader(output, os.Stdout), tests, func() { watchdog.Reset(hangTimeout) })
	failure = errors.Join(failure, cmd.Wait(), context.Cause(ctx))
	if failure != nil {
		messages, _ := os.ReadFile(console) // absent if qemu did not start
		fmt.Printf("\nThe kernel's console:\n%s\n", messages)
		return failure
	}
	fmt.Printf("ok: %d tests in %.0fs\n", len(tests), time.Since(start).Seconds())
	return nil
}

// checkOutput reads the guest's output to its end, and calls progress as each test ends. A test must both say that it passed and exit
// with 0: a test program also exits with 0 if it skips or runs nothing.
func checkOutput(output io.Reader, tests []test, progress func()) error {
	var failures []error
	var passed, skipped bool
	lines := bufio.NewReader(output)
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			break
		}
		if len(tests) == 0 {
			continue
		}
		passed = passed || strings.Contains(line, "--- PASS: "+tests[0].name+" ")
		skipped = skipped || strings.Contains(line, "--- SKIP: ")
		_, code, ended := strings.Cut(strings.TrimSpace(line), exitMark)
		if !ended {
			continue
		}
		switch {
		case code != "0":
			failures = append(failures, fmt.Errorf("%v failed", tests[0]))
		case skipped:
			failures = append(failures, fmt.Errorf("%v skipped, and nowhere else can it run", tests[0]))
		case !passed:
			failures = append(failures, fmt.Errorf("%v did not run", tests[0]))
		}
		tests = tests[1:]
		passed, skipped = false, false
		progress()
	}
	if len(tests) > 0 {
		failures = append(failures, fmt.Errorf("%v did not finish, and %d more did not start", tests[0], len(tests)-1))
	}
	return errors.Join(failures...)
}
