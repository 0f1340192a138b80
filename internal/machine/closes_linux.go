package machine

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// maxWatches bounds a closeCounter's share of the user's inotify watches.
const maxWatches = 1024

// A closeCounter counts, through inotify, how often files are closed. The zero value is ready for use.
type closeCounter struct {
	inotify int
	counts  map[int]closes // by watch descriptor; nil while inotify is not open
}

// closes counts those of one file.
type closes struct{ writers, readers int }

// of returns the count for the writers, or else the readers, of the file at path. Counting begins at the first call for that file.
func (c *closeCounter) of(path string, writers bool) (closeCount, bool) {
	if c.counts == nil {
		fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		if err != nil {
			return closeCount{}, false
		}
		*c = closeCounter{inotify: fd, counts: map[int]closes{}}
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
			c.counts[watch] = closes{count.writers + 1, count.readers + 1}
		}
	case e.Mask&unix.IN_IGNORED != 0:
		delete(c.counts, watch)
	case e.Mask&unix.IN_CLOSE_WRITE != 0:
		c.counts[watch] = closes{count.writers + 1, count.readers}
	default:
		c.counts[watch] = closes{count.writers, count.readers + 1}
	}
}

func (c *closeCounter) close() error {
	if c.counts == nil {
		return nil
	}
	c.counts = nil
	return unix.Close(c.inotify)
}
