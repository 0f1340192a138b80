package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

//go:embed init.sh
var initScript []byte

// buildInitramfs packs the guest's whole file system into a file in workDir, and returns its path.
func buildInitramfs(ctx context.Context, a arch, workDir string, debian debianFiles, tests []test) (string, error) {
	root := filepath.Join(workDir, "root")
	err := errors.Join(
		os.CopyFS(root, os.DirFS(debian.programs)),
		copyInto(filepath.Join(root, "bin"), debian.busybox),
		copyInto(filepath.Join(root, "boot"), debian.config),
		os.WriteFile(filepath.Join(root, "init"), initScript, 0o755),
		compile(ctx, a, filepath.Join(root, "bin", "jitter"), module+"/cmd/jitter", "build"),
	)
	if err != nil {
		return "", err
	}
	if err := addTests(ctx, a, filepath.Join(root, "tests"), tests); err != nil {
		return "", err
	}
	pack := command(ctx, "sh", "-c", "find . | cpio --quiet -o -H newc -R 0:0 >../initramfs")
	pack.Dir = root
	if err := pack.Run(); err != nil {
		return "", fmt.Errorf("cpio: %w", err)
	}
	return filepath.Join(workDir, "initramfs"), nil
}

// addTests creates a directory under dir for each package in tests, with the package's test program and testdata. It also writes
// dir/list, from which init.sh learns which tests to run.
func addTests(ctx context.Context, a arch, dir string, tests []test) error {
	var list strings.Builder
	built := map[string]bool{}
	for _, t := range tests {
		fmt.Fprintln(&list, t.pkg, t.name)
		if built[t.pkg] {
			continue
		}
		built[t.pkg] = true
		if err := compile(ctx, a, filepath.Join(dir, t.pkg, "test"), t.pkg, "test", "-c", "-vet=off"); err != nil {
			return err
		}
		err := os.CopyFS(filepath.Join(dir, t.pkg, "testdata"), os.DirFS(filepath.Join(t.dir, "testdata")))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "list"), []byte(list.String()), 0o644)
}

// compile builds pkg into the file output. verb is the go subcommand with its flags. The program has no debugging data, which would
// only slow the boot.
func compile(ctx context.Context, a arch, output, pkg string, verb ...string) error {
	cmd := goCommand(ctx, a, append(verb, "-ldflags=-w", "-o", output, pkg)...)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("build %s: %w", pkg, err)
	}
	return nil
}

func copyInto(dir, file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, filepath.Base(file)), content, 0o755)
}
