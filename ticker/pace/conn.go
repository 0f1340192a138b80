package pace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

// Limits are the pacers of a connection, such as its own, its tenant's and a global one, in any order.
// They count bytes. A direction that has no pacers is not paced.
type Limits struct {
	Read  []*Pacer
	Write []*Pacer
}

// A Conn is a [net.Conn] that keeps to the rates of all its pacers. Connections on one pacer get equal shares of its rate, and
// what one connection leaves unused goes to the others. Deadlines and Close end a wait for a pacer, as they end a wait for the
// network. Reads and writes are split into pieces, as [NewWriter] describes.
type Conn struct {
	conn net.Conn
	in   *reader
	out  *writer
}

// NewConn returns a Conn that paces conn by limits. Call SetDeadline and Close on the returned Conn, not on conn.
func NewConn(conn net.Conn, limits Limits) (*Conn, error) {
	if conn == nil {
		return nil, errors.New("pace: the connection is nil")
	}
	c := &Conn{
		conn: conn,
		in:   newReader(context.Background(), conn, limits.Read...),
		out:  newWriter(context.Background(), conn, limits.Write...),
	}
	if err := cmp.Or(c.in.err, c.out.err); err != nil {
		return nil, err
	}
	if c.in.deadline == nil { // otherwise conn is a Conn, and c shares its deadlines
		c.in.deadline = newConnDeadline()
		c.out.deadline = newConnDeadline()
	}
	return c, nil
}

// Read implements [net.Conn].
func (c *Conn) Read(b []byte) (int, error) {
	n, err := c.in.Read(b)
	return n, c.opError("read", err)
}

// Write implements [net.Conn]. The bytes of concurrent calls are not interleaved.
func (c *Conn) Write(b []byte) (int, error) {
	n, err := c.out.Write(b)
	return n, c.opError("write", err)
}

// ReadFrom implements [io.ReaderFrom]. To a UDP socket it sends datagrams as [NewWriter] does.
func (c *Conn) ReadFrom(r io.Reader) (int64, error) {
	n, err := c.out.ReadFrom(r)
	return n, c.opError("write", err)
}

// isDeadlineOrClose reports whether err is one of the two errors with which a connDeadline ends a wait.
func isDeadlineOrClose(err error) bool {
	return err == os.ErrDeadlineExceeded || err == net.ErrClosed //nolint:errorlint // a wrapped error comes from the socket
}

// opError wraps the error of a connDeadline in a net.OpError, as package net does. It returns any other error unchanged.
func (c *Conn) opError(op string, err error) error {
	if !isDeadlineOrClose(err) {
		return err
	}
	opErr := &net.OpError{Op: op, Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
	if opErr.Source != nil {
		opErr.Net = opErr.Source.Network()
	}
	return opErr
}

// Close implements [net.Conn].
func (c *Conn) Close() error {
	c.in.deadline.close()
	c.out.deadline.close()
	return c.conn.Close()
}

// CloseWrite shuts down the writing side, as [net.TCPConn.CloseWrite] does. If the
// connection has no such method, the error is [errors.ErrUnsupported].
func (c *Conn) CloseWrite() error {
	conn, ok := c.conn.(interface{ CloseWrite() error })
	if !ok {
		return fmt.Errorf("pace: a %T cannot close only its writing side: %w", c.conn, errors.ErrUnsupported)
	}
	if err := conn.CloseWrite(); err != nil {
		return err
	}
	c.out.deadline.close()
	return nil
}

// SetDeadline implements [net.Conn].
func (c *Conn) SetDeadline(t time.Time) error {
	c.in.deadline.set(t)
	c.out.deadline.set(t)
	return c.conn.SetDeadline(t)
}

// SetReadDeadline implements [net.Conn].
func (c *Conn) SetReadDeadline(t time.Time) error {
	c.in.deadline.set(t)
	return c.conn.SetReadDeadline(t)
}

// SetWriteDeadline implements [net.Conn].
func (c *Conn) SetWriteDeadline(t time.Time) error {
	c.out.deadline.set(t)
	return c.conn.SetWriteDeadline(t)
}

// LocalAddr implements [net.Conn].
func (c *Conn) LocalAddr() net.Addr { return c.conn.LocalAddr() }

// RemoteAddr implements [net.Conn].
func (c *Conn) RemoteAddr() net.Addr { return c.conn.RemoteAddr() }

// NetConn returns the connection that c wraps, for its socket options.
func (c *Conn) NetConn() net.Conn { return c.conn }
