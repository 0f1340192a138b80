package pace

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/internal/grid"
)

// isDatagram reports whether each write to v, or read from it, is one datagram.
func isDatagram(v any) bool {
	if conn, ok := v.(syscall.Conn); ok && engine.IsDatagram(conn) {
		return true
	}
	conn, ok := v.(net.Conn)
	if !ok || conn.LocalAddr() == nil {
		return false
	}
	network := conn.LocalAddr().Network()
	return strings.HasPrefix(network, "udp") || network == "unixgram" || network == "unixpacket"
}

// piece returns how much of n bytes to move next: an even share of them, and at
// most a millisecond's worth.
func (p *Pacer) piece(n int) int {
	r := p.Rate()
	limit, _ := grid.MulDiv(int64(time.Millisecond), r.N, int64(r.Per))
	if limit >= int64(n) {
		return n
	}
	pieces := (n-1)/int(max(limit, 1)) + 1
	return (n-1)/pieces + 1
}

type writer struct {
	ctx   context.Context
	w     io.Writer
	pacer *Pacer
	whole bool
}

// NewWriter returns a writer that passes bytes to w at p's rate, until ctx ends.
// A stream leaves in pieces of at most a millisecond's worth, and at least a byte.
// If w is a datagram socket, each write leaves whole. Nothing is buffered, and w's
// counts and errors pass through. Several writers may share one pacer.
func NewWriter(ctx context.Context, w io.Writer, p *Pacer) io.Writer {
	return writer{ctx, w, p, isDatagram(w)}
}

func (w writer) Write(b []byte) (done int, err error) {
	if w.whole || len(b) == 0 {
		return w.send(b)
	}
	for done < len(b) && err == nil {
		var n int
		n, err = w.send(b[done:][:w.pacer.piece(len(b)-done)])
		done += n
	}
	return done, err
}

func (w writer) send(b []byte) (int, error) {
	if len(b) > 0 {
		if err := w.pacer.Wait(w.ctx, len(b)); err != nil {
			return 0, err
		}
	}
	n, err := w.w.Write(b)
	if n < len(b) && err == nil {
		err = io.ErrShortWrite
	}
	return n, err
}

// A PieceWriter paces a stream in pieces of one size, however it is written: 1316
// bytes for MPEG-TS over UDP. Like a [bufio.Writer] it holds back what does not
// fill a piece, so call Flush at the end; and after an error it accepts no more.
type PieceWriter struct {
	writer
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
	return &PieceWriter{writer: writer{ctx: ctx, w: w, pacer: p}, held: make([]byte, 0, size)}, nil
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
	n, w.err = w.send(w.held)
	w.held = w.held[:0]
	return n
}

type reader struct {
	ctx   context.Context
	r     io.Reader
	pacer *Pacer
	whole bool
}

// NewReader returns a reader that yields r's bytes at p's rate, in pieces as
// [NewWriter] does. If ctx ends during a read, its bytes come with the error.
func NewReader(ctx context.Context, r io.Reader, p *Pacer) io.Reader {
	return reader{ctx, r, p, isDatagram(r)}
}

func (r reader) Read(b []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	if !r.whole {
		b = b[:r.pacer.piece(len(b))]
	}
	n, err := r.r.Read(b)
	if n > 0 {
		if errWait := r.pacer.Wait(r.ctx, n); err == nil {
			err = errWait
		}
	}
	return n, err
}
