package symbols

import (
	"fmt"
	"os"
	"syscall"

	"github.com/takt/takt/internal/machine"
)

// openMapped opens the file behind the mapping m of pid, or returns nil.
func openMapped(root machine.Root, pid int, m *mapping) (*os.File, os.FileInfo) {
	// /proc/PID/map_files can open even a deleted file, but needs privilege. Its addresses have no leading zeros, unlike those in maps.
	f, info := openIf(procPath(root, pid, fmt.Sprintf("map_files/%x-%x", m.start, m.end)), isRegular)
	if f != nil {
		return f, info
	}
	// The path may lead to another file by now, so compare the inodes. Device numbers are not compared, because stat and /proc/PID/maps
	// disagree on them on overlayfs and btrfs.
	return openIf(procPath(root, pid, "root"+m.path), func(info os.FileInfo) bool { return isRegular(info) && inode(info) == m.id.inode })
}

func isRegular(info os.FileInfo) bool { return info.Mode().IsRegular() }

// openIf opens path and returns the file with its status, or nil if that fails or accept rejects the status. It calls accept before
// opening, since opening a device can have side effects, and again afterwards, since path may have been replaced in between.
func openIf(path string, accept func(os.FileInfo) bool) (*os.File, os.FileInfo) {
	info, err := os.Stat(path)
	if err != nil || !accept(info) {
		return nil, nil
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil
	}
	info, err = f.Stat()
	if err != nil || !accept(info) {
		_ = f.Close()
		return nil, nil
	}
	return f, info
}
