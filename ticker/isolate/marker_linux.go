package isolate

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// A variable in the environment marks a job's process. It holds the parent's PID and the number of the job's files.
const (
	markerVariable = "TAKT_ISOLATE"
	markerFormat   = markerVariable + "=%d,%d"
)

func newMarker(files int) string { return fmt.Sprintf(markerFormat, os.Getpid(), files) }

// isChild is set before the init functions of the packages that import this one.
var isChild = initChild()

// initChild reports whether this process is a job's. If so, it hides the marker
// and the descriptors from any process that this one starts, and begins to monitor the parent.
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

// orphaned reports whether the parent's end of the request pipe is closed. A job whose parent
// has just died must still not run the program.
func orphaned() bool {
	requests := []unix.PollFd{{Fd: requestsFD}}
	_, _ = unix.Poll(requests, 0)
	return requests[0].Revents&unix.POLLHUP != 0
}
