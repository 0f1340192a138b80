package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

//go:embed download.sh
var downloadScript string

// A system is the paths of the files that the guest takes from Debian.
type system struct {
	busybox, config, kernel string
	programs                string // a tree, for the guest's root
}

// fetchSystem returns the files in the user's cache, after downloading those that it lacks. It installs nothing.
func fetchSystem(ctx context.Context, a arch) (system, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return system{}, err
	}
	dir := filepath.Join(cache, "takt-guest-"+a.name)
	programs := dir + "-programs"
	if err := errors.Join(fetch(ctx, a, "kernel", dir), fetch(ctx, a, "programs", programs)); err != nil {
		return system{}, err
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return system{}, err
	}
	if len(files) != 3 { // busybox, config-VERSION and vmlinuz-VERSION, in that order
		return system{}, fmt.Errorf("%s holds other files than expected; delete it", dir)
	}
	return system{
		busybox:  filepath.Join(dir, files[0].Name()),
		config:   filepath.Join(dir, files[1].Name()),
		kernel:   filepath.Join(dir, files[2].Name()),
		programs: programs,
	}, nil
}

// fetch has download.sh fill dir with a part of the system, unless it holds something already.
func fetch(ctx context.Context, a arch, part, dir string) error {
	if holdsFiles(dir) {
		return nil
	}
	err := download(ctx, a, part, dir)
	if err != nil && !holdsFiles(dir) { // another run may have got there first
		return fmt.Errorf("fetch the %s for %s: %w", part, a.name, err)
	}
	return nil
}

func holdsFiles(dir string) bool {
	files, err := os.ReadDir(dir)
	return err == nil && len(files) > 0
}

// download creates dir whole or not at all.
func download(ctx context.Context, a arch, part, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(dir), "takt-download")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	script := command(ctx, "sh", "-c", downloadScript, "download.sh", a.name, part)
	script.Dir = work
	if err := script.Run(); err != nil {
		return fmt.Errorf("%w (apt's sources must be Debian 12 with its security updates)", err)
	}
	return os.Rename(filepath.Join(work, "files"), dir)
}
