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

// A debianFiles holds the paths of the files that the guest takes from Debian.
type debianFiles struct {
	busybox, config, kernel string // a static busybox, the kernel's build configuration, and the kernel's image
	programs                string // a directory with cyclictest and its libraries, to be copied into the guest's root
}

// fetchDebianFiles returns the paths of the files for a in the user's cache directory, after downloading any that
// are missing. It installs nothing on the host.
func fetchDebianFiles(ctx context.Context, a arch) (debianFiles, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return debianFiles{}, err
	}
	dir := filepath.Join(cache, "takt-guest-"+a.name)
	programs := dir + "-programs"
	if err := errors.Join(fetch(ctx, a, "kernel", dir), fetch(ctx, a, "programs", programs)); err != nil {
		return debianFiles{}, err
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return debianFiles{}, err
	}
	if len(files) != 3 { // busybox, config-VERSION and vmlinuz-VERSION, in that order
		return debianFiles{}, fmt.Errorf("%s holds other files than expected; delete it", dir)
	}
	return debianFiles{
		busybox:  filepath.Join(dir, files[0].Name()),
		config:   filepath.Join(dir, files[1].Name()),
		kernel:   filepath.Join(dir, files[2].Name()),
		programs: programs,
	}, nil
}

// fetch makes download.sh fill dir with part, which is "kernel" or "programs", unless dir has files already.
func fetch(ctx context.Context, a arch, part, dir string) error {
	if hasFiles(dir) {
		return nil
	}
	err := download(ctx, a, part, dir)
	if err != nil && !hasFiles(dir) { // a concurrent run may have filled dir first
		return fmt.Errorf("fetch the %s for %s: %w", part, a.name, err)
	}
	return nil
}

func hasFiles(dir string) bool {
	files, err := os.ReadDir(dir)
	return err == nil && len(files) > 0
}

// download runs download.sh, and creates dir only once all its files are there.
func download(ctx context.Context, a arch, part, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	workDir, err := os.MkdirTemp(filepath.Dir(dir), "takt-download")
	if err != nil {
		return err
	}
	defer os.RemoveAll(workDir)
	script := command(ctx, "sh", "-c", downloadScript, "download.sh", a.name, part)
	script.Dir = workDir
	if err := script.Run(); err != nil {
		return fmt.Errorf("%w (apt's sources must be Debian 12 with its security updates)", err)
	}
	return os.Rename(filepath.Join(workDir, "files"), dir)
}
