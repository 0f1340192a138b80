package pace

import (
	"io"
	"slices"
	"sync"
)

// A source is what a paced reader reads from. A reader learns only afterwards how much it may
// yield, so a source takes back the rest. Readers that wrap each other share one.
type source struct {
	r     io.Reader
	whole bool // each read is a datagram

	mu   sync.Mutex
	kept []readResult // oldest first
}

type readResult struct {
	data []byte
	err  error
}

// read begins with what was put back.
func (s *source) read(b []byte) (int, error) {
	n, more, err := s.reread(b)
	if n > 0 || more {
		return n, err
	}
	return s.r.Read(b)
}

// unread puts back the end of the latest read, with that read's error.
func (s *source) unread(data []byte, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = slices.Insert(s.kept, 0, readResult{slices.Clone(data), err})
}

// reread reads only what was put back, and reports whether more of that is left.
func (s *source) reread(b []byte) (n int, more bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.kept) == 0 || len(b) == 0 {
		return 0, len(s.kept) > 0, nil
	}
	first := &s.kept[0]
	n = copy(b, first.data)
	first.data = first.data[n:]
	if len(first.data) == 0 || s.whole {
		err = first.err
		s.kept = slices.Delete(s.kept, 0, 1)
	}
	return n, len(s.kept) > 0, err
}
