package symbols

import (
	"errors"
	"os"
	"sync"
	"time"
)

const maxFiles = 128

// A file is an executable or a library, shared by all processes that map it.
type file struct {
	handle  *os.File
	info    os.FileInfo // as it was when opened
	lastUse uint64
	started bool          // its load is queued, running or over
	done    chan struct{} // closed when its load is over
	table   table         // may be read once done is closed
}

func (f *file) ready() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

func (f *file) loading() bool { return f.started && !f.ready() }

// A fileCache holds up to maxFiles open files, and loads their symbols.
type fileCache struct {
	open map[fileID]*file
	uses uint64     // counts uses of files, to order them
	turn sync.Mutex // held by the one load that runs
}

func newFileCache() *fileCache { return &fileCache{open: map[fileID]*file{}} }

// get returns the file with the given id and counts it as used, or returns nil.
func (c *fileCache) get(id fileID) *file {
	f := c.open[id]
	if f != nil {
		c.uses++
		f.lastUse = c.uses
	}
	return f
}

// add takes over handle as the file with the given id. If there is no room, it closes handle and returns nil.
func (c *fileCache) add(id fileID, handle *os.File, info os.FileInfo) *file {
	if len(c.open) >= maxFiles && !c.dropOldest() {
		_ = handle.Close()
		return nil
	}
	c.open[id] = &file{handle: handle, info: info, done: make(chan struct{})}
	return c.get(id)
}

// dropOldest drops the least recently used file that is not loading, and reports whether there was one.
func (c *fileCache) dropOldest() bool {
	var oldest *file
	var oldestID fileID
	for id, f := range c.open {
		if !f.loading() && (oldest == nil || f.lastUse < oldest.lastUse) {
			oldest, oldestID = f, id
		}
	}
	if oldest != nil {
		_ = c.drop(oldestID)
	}
	return oldest != nil
}

// dropIfRewritten drops the file with the given id if it has changed since it was opened. A copy over a file keeps its inode.
func (c *fileCache) dropIfRewritten(id fileID) {
	f := c.open[id]
	if f == nil || f.loading() {
		return
	}
	info, err := f.handle.Stat()
	if err == nil && (info.Size() != f.info.Size() || !info.ModTime().Equal(f.info.ModTime())) {
		_ = c.drop(id)
	}
}

func (c *fileCache) drop(id fileID) error {
	f := c.open[id]
	delete(c.open, id)
	return f.handle.Close()
}

// load reads the symbols of f in the background, unless that has been started before.
func (c *fileCache) load(f *file) {
	if f.started {
		return
	}
	f.started = true
	go func() {
		c.turn.Lock()
		defer c.turn.Unlock()
		f.table.read(f.handle)
		close(f.done)
	}()
}

// wait returns when all loads have ended, or after timeout.
func (c *fileCache) wait(timeout time.Duration) {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for _, f := range c.open {
		if !f.loading() {
			continue
		}
		select {
		case <-f.done:
		case <-timer.C:
			return
		}
	}
}

func (c *fileCache) close() (err error) {
	for id := range c.open {
		err = errors.Join(err, c.drop(id))
	}
	return err
}
