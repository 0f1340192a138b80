package rt

import "sync"

// A sharedChange is a change to the whole process. It stays until each of its holders has undone it.
type sharedChange struct {
	sync.Mutex
	holders int   // how many callers have yet to call their undo
	undos   undos // the steps that revert the change
}

// hold adds a holder, and returns that holder's undo. The caller must have locked c.
func (c *sharedChange) hold() (undo func() error) {
	c.holders++
	return (&undos{c.release}).Run
}

func (c *sharedChange) release() error {
	c.Lock()
	defer c.Unlock()
	c.holders--
	if c.holders > 0 {
		return nil
	}
	return c.undos.Run()
}
