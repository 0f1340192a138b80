//go:build linux

package main

import (
	"errors"
	"io"

	"github.com/takt/takt/ticker"
)

// A uart writes lines without ever blocking the loop. If the far end does not
// read, whole lines are lost and counted, as on a real serial port.
type uart struct {
	port    *ticker.Handle
	pending []byte // the bytes that the port has not yet accepted
	lost    int64  // the number of lines dropped because pending was full
}

func (u *uart) send(line []byte) error {
	if len(u.pending)+len(line) <= cap(u.pending) {
		u.pending = append(u.pending, line...)
	} else {
		u.lost++
	}
	n, err := u.port.Write(u.pending)
	u.pending = append(u.pending[:0], u.pending[n:]...)
	if errors.Is(err, io.ErrShortWrite) {
		return nil
	}
	return err
}
