//go:build unix

package files

import (
	"io/fs"
	"os"
	"syscall"
)

// copyOwner gives a file the owner and group of old, if the user may do that.
func copyOwner(to *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = to.Chown(int(stat.Uid), int(stat.Gid))
	}
}
