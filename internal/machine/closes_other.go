//go:build !linux

package machine

// A closeCounter needs Linux.
type closeCounter struct{}

func (*closeCounter) of(string, bool) (closeCount, bool) { return closeCount{}, false }

func (*closeCounter) readEvents() {}

func (*closeCounter) close() error { return nil }
