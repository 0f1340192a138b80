package symbols

import (
	"errors"
	"os"
	"sync"
	"time"
)

// maxFiles is the maximum number of files that a fileCache keeps open.
const maxFiles = 128

// A file is an open executable or library, shared by all processes that map it. To load a file is to read its symbols into table.
type file struct {
	handle  *os.File
	info    os.FileInfo   // the file's status when it was opened
	lastUse uint64        // the value of fileCache.uses when the file was last used
	started bool          // loading is queued, running or finished
	done    chan struct{} // closed when loading has finished
	table   table         // the symbols; may be read only after done is closed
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
	open   map[fileID]*file
	uses   uint64     // a counter that rises at each use of a file, to find the least recently used
	loadMu sync.Mutex // held while a file is loaded, so that only one is loaded at a time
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

// add caches handle as the file with the given id, and returns that file. The cache then owns handle. If there is no room, add closes
// handle and returns nil.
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

// dropIfRewritten drops the file with the given id if it has changed since it was opened. The id alone does not show that, because
// overwriting a file keeps its inode.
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
		c.loadMu.Lock()
		defer c.loadMu.Unlock()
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
