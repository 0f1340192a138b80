//go:build !linux

package symbols

import "os"

// inode returns 0, which matches no mapped file.
func inode(os.FileInfo) uint64 { return 0 }
