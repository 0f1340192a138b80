package pace

import (
	"context"
	"fmt"
	"io"
)

// A PieceWriter paces a stream in pieces of one size, whatever the sizes of the writes: for example,
// 1316 bytes for MPEG-TS over UDP. Like a [bufio.Writer], it buffers the bytes that do not fill a
// piece, so call Flush at the end. After an error it accepts no more data.
type PieceWriter struct {
	out    *writer
	buffer []byte // the bytes of the next piece; its capacity is the size of a piece
	err    error  // the first error from out
}

// maxPieceWriterSize is 64 MiB, far above any datagram.
const maxPieceWriterSize = 1 << 26

// NewPieceWriter returns a PieceWriter that writes size bytes at a time to w, at p's rate, until ctx
// ends. size must be from 1 byte to 64 MiB.
func NewPieceWriter(ctx context.Context, w io.Writer, p *Pacer, size int) (*PieceWriter, error) {
	if size <= 0 || size > maxPieceWriterSize {
		return nil, fmt.Errorf("pace: the size of a piece must be from 1 byte to 64 MiB, not %d", size)
	}
	out := newWriter(ctx, w, p)
	if out.err != nil {
		return nil, out.err
	}
	out.datagrams = true
	return &PieceWriter{out: out, buffer: make([]byte, 0, size)}, nil
}

// Write implements [io.Writer]. With an error, done is the number of bytes of b that reached the underlying writer.
func (w *PieceWriter) Write(b []byte) (done int, err error) {
	for done < len(b) && w.err == nil {
		before := len(w.buffer)
		n := min(cap(w.buffer)-before, len(b)-done)
		w.buffer = append(w.buffer, b[done:done+n]...)
		if len(w.buffer) == cap(w.buffer) {
			n = max(w.flush()-before, 0)
		}
		done += n
	}
	return done, w.err
}

// Flush writes the buffered bytes, as a shorter piece.
func (w *PieceWriter) Flush() error {
	if len(w.buffer) > 0 {
		w.flush()
	}
	return w.err
}

// flush writes the buffer and empties it. It returns the number of bytes written, and stores any error in w.err.
func (w *PieceWriter) flush() (n int) {
	n, w.err = w.out.Write(w.buffer)
	w.buffer = w.buffer[:0]
	return n
}
