package trace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

const tracefsPath = "/sys/kernel/tracing"

var errNoField = errors.New("has no field")

// openTracefs opens tracefs, and mounts it if needed. No other process sees that mount, and closing the descriptor removes it.
func openTracefs() (*os.Root, error) {
	for _, path := range []string{tracefsPath, "/sys/kernel/debug/tracing"} {
		if _, err := os.Stat(path + "/events"); err == nil {
			return os.OpenRoot(path)
		}
	}
	if root, err := mountDetached(); err == nil {
		return root, nil
	}
	return mountPrivately()
}

// mountDetached mounts tracefs without attaching it to any directory. It needs Linux 5.2.
func mountDetached() (*os.Root, error) {
	config, err := unix.Fsopen("tracefs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	defer unix.Close(config)
	if err := unix.FsconfigCreate(config); err != nil {
		return nil, err
	}
	mount, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_RDONLY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(mount)
	return os.OpenRoot("/proc/self/fd/" + strconv.Itoa(mount))
}

// mountPrivately mounts tracefs in a new mount namespace, on a thread that exits afterwards, and returns the root of the mount.
func mountPrivately() (root *os.Root, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() { // the main thread cannot exit, so keep it locked while another thread mounts
			defer runtime.UnlockOSThread()
			root, err = mountPrivately()
			return
		}
		root, err = mountOnThisThread()
	}()
	<-done
	return root, err
}

func mountOnThisThread() (*os.Root, error) {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return nil, err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, err
	}
	if err := unix.Mount("tracefs", "/sys", "tracefs", 0, ""); err != nil { // any directory will do
		return nil, err
	}
	return os.OpenRoot("/sys")
}

// readFormat reads the format file of t in tracefs. It returns the ID of t, and the position of each of t.fields in the payload.
func readFormat(tracefs fs.FS, t tracepoint) (id uint64, layout []field, err error) {
	text, err := fs.ReadFile(tracefs, "events/"+t.path+"/format")
	if err != nil {
		return 0, nil, err
	}
	match := regexp.MustCompile(`(?m)^ID: (\d{1,9})$`).FindSubmatch(text)
	if match == nil {
		return 0, nil, fmt.Errorf("the tracepoint %s has no ID", t.path)
	}
	id, _ = strconv.ParseUint(string(match[1]), 10, 64)
	for _, name := range t.fields {
		match := regexp.MustCompile(`field:.* ` + name + `(?:\[\w*\])?;\s+offset:(\d{1,4});\s+size:(\d{1,4});`).FindSubmatch(text)
		if match == nil {
			return 0, nil, fmt.Errorf("the tracepoint %s %w %s", t.path, errNoField, name)
		}
		offset, _ := strconv.Atoi(string(match[1]))
		size, _ := strconv.Atoi(string(match[2]))
		layout = append(layout, field{offset, size})
	}
	return id, layout, nil
}
