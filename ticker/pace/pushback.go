package pace

import (
	"io"
	"slices"
	"sync"
)

// A pushbackReader is what a paced reader reads from. The paced reader learns only after a read how many bytes it may
// return, and pushes back the rest. Paced readers that wrap each other share one pushbackReader.
type pushbackReader struct {
	r         io.Reader
	datagrams bool // each read is a datagram

	mu         sync.Mutex
	pushedBack []readResult // oldest first
}

// A readResult holds the bytes that were pushed back from one read, and the error of that read.
type readResult struct {
	data []byte
	err  error
}

// read reads the pushed-back bytes if there are any, and otherwise from s.r.
func (s *pushbackReader) read(b []byte) (int, error) {
	n, more, err := s.readPushedBack(b)
	if n > 0 || more {
		return n, err
	}
	return s.r.Read(b)
}

// unread pushes back data, which is the end of the latest read, with that read's error.
func (s *pushbackReader) unread(data []byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pushedBack = slices.Insert(s.pushedBack, 0, readResult{slices.Clone(data), err})
}

// readPushedBack reads only pushed-back bytes, and reports whether more of them are left.
func (s *pushbackReader) readPushedBack(b []byte) (n int, more bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.pushedBack) == 0 || len(b) == 0 {
		return 0, len(s.pushedBack) > 0, nil
	}
	first := &s.pushedBack[0]
	n = copy(b, first.data)
	first.data = first.data[n:]
	if len(first.data) == 0 || s.datagrams {
		err = first.err
		s.pushedBack = slices.Delete(s.pushedBack, 0, 1)
	}
	return n, len(s.pushedBack) > 0, err
}
