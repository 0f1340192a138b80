package symbols

import (
	"os"
	"syscall"
)

// inode returns the inode number in info.
func inode(info os.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
