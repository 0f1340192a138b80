package pace

import (
	"context"
	"io"
	"sync/atomic"
	"time"
)

// A writer is the paced writer that NewWriter returns, and the writing side of a Conn. It splits each write into pieces, and waits
// for the pacers before it writes each piece to w.
type writer struct {
	flow
	w      io.Writer
	ioTime atomic.Int64 // how long the latest write to w took, in nanoseconds; the next wait resets it to 0
}

// NewWriter returns a writer that passes bytes to w at p's rate, until ctx ends. It buffers nothing, and returns
// w's counts and errors. Several writers may share one pacer, and get equal shares of its rate. If w is itself
// from NewWriter, or is a [Conn], the two act as one writer under all their pacers.
//
// Each write is split into pieces, and each piece is one write to w. A piece holds the bytes that the stream's rate allows
// in a millisecond, and at least one byte. Pieces are larger under a Coarse pacer. They are also larger when more than
// five paced streams are active at once: in the whole process or, if the pacer has a Spin, at that pacer. No piece is
// larger than half of a Burst.
//
// If w is a datagram socket, writes are not split. [io.Copy] from a file or another stream to a UDP socket
// sends datagrams that fit an Ethernet packet; use [NewPieceWriter] to choose their size.
func NewWriter(ctx context.Context, w io.Writer, p *Pacer) io.Writer {
	return newWriter(ctx, w, p)
}

// newWriter returns a writer that paces w. If w is already paced, the result writes to w's destination, under w's pacers as well.
func newWriter(ctx context.Context, w io.Writer, pacers ...*Pacer) *writer {
	switch inner := w.(type) {
	case *writer:
		return &writer{flow: inner.with(ctx, pacers), w: inner.w}
	case *Conn:
		return newWriter(ctx, inner.out, pacers...)
	}
	return &writer{flow: flow{datagrams: isDatagram(w)}.with(ctx, pacers), w: w}
}

func (w *writer) Write(b []byte) (done int, err error) {
	if w.err != nil {
		return 0, w.err
	}
	if len(b) == 0 || len(w.shares) == 0 {
		return w.writeUnpaced(b)
	}
	if w.deadline != nil {
		w.deadline.callMu.Lock()
		defer w.deadline.callMu.Unlock()
	}
	ctx, release := w.context()
	defer release()
	for done < len(b) && err == nil {
		var buf [maxStackPacers]shareState
		state := w.state(buf[:0], w.counter.interval())
		n, errWait := w.wait(ctx, w.nextPieceSize(len(b)-done, state), state, time.Duration(w.ioTime.Swap(0)))
		if errWait != nil {
			return done, w.endError(ctx)
		}
		began := w.now()
		n, err = w.writeUnpaced(b[done:][:n])
		w.ioTime.Store(int64(w.now().Sub(began)))
		done += n
	}
	return done, err
}

// writeUnpaced writes b without waiting for any pacer.
func (w *writer) writeUnpaced(b []byte) (int, error) {
	n, err := w.w.Write(b)
	if n < len(b) && err == nil {
		err = io.ErrShortWrite
	}
	return n, err
}

// ReadFrom implements io.ReaderFrom, so that io.Copy does not make datagrams of the size of its own buffer.
func (w *writer) ReadFrom(r io.Reader) (int64, error) {
	to := struct{ io.Writer }{w} // hides this method
	switch {
	case w.datagrams && isDatagram(r):
		return io.CopyBuffer(to, r, make([]byte, maxDatagram))
	case w.datagrams && isUDP(w.w):
		return io.CopyBuffer(datagramSplitter{to}, r, make([]byte, maxDatagram/safeDatagram*safeDatagram))
	}
	return io.Copy(to, r)
}
