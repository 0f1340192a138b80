package machine

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// maxWatches is the maximum number of inotify watches that a closeCounter uses. The kernel limits them for each user.
const maxWatches = 1024

// A closeCounter uses inotify to count how often files are closed, for a [FileMonitor]. The zero value is ready for use.
type closeCounter struct {
	inotify int                 // the inotify descriptor; valid only if counts is not nil
	counts  map[int]closeTotals // the counts of each file, by inotify watch descriptor; nil while inotify is not open
}

// A closeTotals holds how many times one file was closed after being opened for writing, and after being opened only for reading.
type closeTotals struct{ writers, readers int }

// of returns how many times the file at path has been closed: by writers if writers is true, and otherwise by readers. Counting
// begins at the first call for that file. The second result is false if the file cannot be watched.
func (c *closeCounter) of(path string, writers bool) (closeCount, bool) {
	if c.counts == nil {
		fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		if err != nil {
			return closeCount{}, false
		}
		*c = closeCounter{inotify: fd, counts: map[int]closeTotals{}}
	}
	watch, err := unix.InotifyAddWatch(c.inotify, path, unix.IN_CLOSE)
	if err != nil {
		return closeCount{}, false
	}
	c.readEvents()
	count, known := c.counts[watch]
	if !known && len(c.counts) >= maxWatches {
		_, _ = unix.InotifyRmWatch(c.inotify, uint32(watch)) // it fails only if the watch has gone
		return closeCount{}, false
	}
	c.counts[watch] = count
	if writers {
		return closeCount{watch, count.writers}, true
	}
	return closeCount{watch, count.readers}, true
}

// readEvents adds all queued inotify events to the counts, without blocking.
func (c *closeCounter) readEvents() {
	if c.counts == nil {
		return
	}
	var buffer [4096]byte
	for {
		length, err := unix.Read(c.inotify, buffer[:])
		if err != nil {
			return
		}
		for rest := buffer[:length]; len(rest) > 0; {
			var e unix.InotifyEvent
			size, _ := binary.Decode(rest, binary.NativeEndian, &e) // the kernel returns only whole events
			rest = rest[size+int(e.Len):]
			c.count(e)
		}
	}
}

func (c *closeCounter) count(e unix.InotifyEvent) {
	watch := int(e.Wd)
	count := c.counts[watch]
	switch {
	case e.Mask&unix.IN_Q_OVERFLOW != 0: // any file may have been closed
		for watch, count := range c.counts {
			c.counts[watch] = closeTotals{count.writers + 1, count.readers + 1}
		}
	case e.Mask&unix.IN_IGNORED != 0:
		delete(c.counts, watch)
	case e.Mask&unix.IN_CLOSE_WRITE != 0:
		c.counts[watch] = closeTotals{count.writers + 1, count.readers}
	default:
		c.counts[watch] = closeTotals{count.writers, count.readers + 1}
	}
}

func (c *closeCounter) close() error {
	if c.counts == nil {
		return nil
	}
	c.counts = nil
	return unix.Close(c.inotify)
}
