package files

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// A draft is the next version of a file, in the same directory. Where the system has O_TMPFILE,
// the draft has no name until it is whole. It is locked while in use, so that a later run can
// tell it from the leftover of a run that was killed.
type draft struct {
	*os.File
	path     string
	nameless bool
	unlock   func()
}

// directory returns the directory that holds path, ending in a separator. It is not
// cleaned, since that would change the meaning of ".." after a link.
func directory(path string) string {
	dir, _ := filepath.Split(path)
	if dir == "" {
		return "." + string(filepath.Separator)
	}
	return dir
}

func newDraft(dir string, nameless bool) (*draft, error) {
	d := &draft{path: fmt.Sprintf("%s.takt-%016x.tmp", dir, rand.Uint64()), nameless: nameless}
	var err error
	if nameless {
		d.File, err = createNameless(dir)
	} else {
		d.File, err = os.OpenFile(d.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if err != nil {
		return nil, err
	}
	d.unlock = lock(d.File)
	return d, nil
}

// finish closes the draft, and leaves it at d.path.
func (d *draft) finish() error {
	if d.nameless {
		if err := link(d.File, d.path); err != nil {
			return err
		}
	}
	return d.Close()
}

// discard removes whatever is left of the draft.
func (d *draft) discard() {
	_ = d.Close()
	_ = os.Remove(d.path)
	d.unlock()
}
