//go:build unix

package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

// replace atomically makes text the contents of the file at path. If only the rename fails, the error is an [os.LinkError].
func replace(path string, text []byte) error {
	temp, err := createTemp(path)
	if err != nil {
		return err
	}
	defer func() { _ = temp.Cleanup() }()
	if _, err := temp.Write(text); err != nil {
		return err
	}
	return temp.CloseAtomicallyReplace()
}

// checkReplace checks that replace can write its temporary file for path.
func checkReplace(path string) error {
	temp, err := createTemp(path)
	if err != nil {
		return err
	}
	defer func() { _ = temp.Cleanup() }()
	_, err = temp.WriteString("\n") // even on a full disk, creating an empty file succeeds
	return err
}

// createTemp creates a temporary file beside path, with the owner and mode of the file that it will replace.
func createTemp(path string) (temp *renameio.PendingFile, err error) {
	dir := directory(path)
	if !sameFile(dir, filepath.Clean(dir)) { // renameio cleans dir, which changes the meaning of ".." after a symlink
		dir, err = filepath.EvalSymlinks(dir)
		if err != nil {
			return nil, err
		}
	}
	mode := fs.FileMode(0o666)
	old, errOld := os.Stat(path)
	if errOld == nil {
		mode = old.Mode().Perm()
	}
	temp, err = renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithPermissions(mode))
	if err != nil || errOld != nil {
		return temp, err
	}
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = temp.Chown(int(stat.Uid), int(stat.Gid)) // not every user may change the owner
	}
	_ = temp.Chmod(mode) // WithExistingPermissions would fail on a file system that has no modes
	return temp, nil
}
