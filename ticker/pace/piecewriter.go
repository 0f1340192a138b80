package pace

import (
	"context"
	"fmt"
	"io"
)

// A PieceWriter paces a stream in pieces of one size, however it is written: 1316
// bytes for MPEG-TS over UDP. Like a [bufio.Writer] it holds back what does not
// fill a piece, so call Flush at the end; and after an error it accepts no more.
type PieceWriter struct {
	out  *writer
	held []byte
	err  error
}

// maxPiece is 64 MiB, far above any datagram.
const maxPiece = 1 << 26

// NewPieceWriter returns a PieceWriter that passes size bytes at a time to w.
func NewPieceWriter(ctx context.Context, w io.Writer, p *Pacer, size int) (*PieceWriter, error) {
	if size <= 0 || size > maxPiece {
		return nil, fmt.Errorf("pace: the size of a piece must be from 1 byte to 64 MiB, not %d", size)
	}
	out := newWriter(ctx, w, p)
	if out.err != nil {
		return nil, out.err
	}
	out.whole = true
	return &PieceWriter{out: out, held: make([]byte, 0, size)}, nil
}

// Write implements [io.Writer]. With an error, the count is what reached w of b.
func (w *PieceWriter) Write(b []byte) (done int, err error) {
	for done < len(b) && w.err == nil {
		before := len(w.held)
		n := min(cap(w.held)-before, len(b)-done)
		w.held = append(w.held, b[done:done+n]...)
		if len(w.held) == cap(w.held) {
			n = max(w.flush()-before, 0)
		}
		done += n
	}
	return done, w.err
}

// Flush sends what is held back, as a shorter piece.
func (w *PieceWriter) Flush() error {
	if len(w.held) > 0 {
		w.flush()
	}
	return w.err
}

func (w *PieceWriter) flush() (n int) {
	n, w.err = w.out.Write(w.held)
	w.held = w.held[:0]
	return n
}
