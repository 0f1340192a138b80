package isolate

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// The marker is an environment variable that tells a process that it was started to run a job. Its value is the parent's PID and
// the number of the job's Config.Files.
const (
	markerVariable = "TAKT_ISOLATE"
	markerFormat   = markerVariable + "=%d,%d"
)

// newMarker returns the environment entry for a child of this process. files is the number of the job's files.
func newMarker(files int) string { return fmt.Sprintf(markerFormat, os.Getpid(), files) }

// isChild says whether this process was started to run a job. It is set before the init functions of the packages
// that import this package.
var isChild = initChild()

// initChild reports whether this process was started to run a job. If so, it hides the marker and the job's descriptors from any
// process that this process starts, and begins to monitor the parent.
func initChild() bool {
	parent, files, ok := readMarker()
	if !ok {
		return false
	}
	_ = os.Unsetenv(markerVariable)
	// In a job, an earlier init function may start a process. That process inherits the marker, but has a different parent.
	if os.Getppid() != parent && !orphaned() {
		return false
	}
	for fd := requestsFD; fd < firstFileFD+files; fd++ {
		unix.CloseOnExec(fd)
	}
	monitorParent(parent)
	return true
}

// readMarker returns the parent's PID and the number of files from the marker. ok is false if there is no valid marker.
func readMarker() (parent, files int, ok bool) {
	// An earlier init function may have cleared the environment. The kernel still has the original.
	original, _ := os.ReadFile("/proc/self/environ")
	for _, variable := range append(os.Environ(), strings.Split(string(original), "\x00")...) {
		if strings.HasPrefix(variable, markerVariable+"=") {
			_, err := fmt.Sscanf(variable, markerFormat, &parent, &files)
			return parent, files, err == nil
		}
	}
	return 0, 0, false
}

// orphaned reports whether the parent's end of the request pipe is closed. A child whose parent has just died has a new parent
// PID, but must still count as a child, or it would run the program's main function.
func orphaned() bool {
	requests := []unix.PollFd{{Fd: requestsFD}}
	_, _ = unix.Poll(requests, 0)
	return requests[0].Revents&unix.POLLHUP != 0
}
