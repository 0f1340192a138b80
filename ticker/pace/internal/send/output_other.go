//go:build !linux

package send

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/takt/takt/internal/wait"
)

// An Output is the destination of a Sender's messages. On systems other than Linux, it writes through the
// connection's own methods.
type Output struct {
	Datagrams bool // the connection is a UDP socket

	blocks bool // always false, since these systems give the Sender no way to poll
	conn   io.Writer
	udp    *net.UDPConn // conn, if it is a UDP socket; otherwise nil
}

type address = netip.AddrPort

// IsDatagram reports whether conn is a UDP socket.
func IsDatagram(conn syscall.Conn) bool {
	_, is := conn.(*net.UDPConn)
	return is
}

// OpenOutput returns the Output for conn.
func OpenOutput(conn syscall.Conn) (*Output, error) {
	w, ok := conn.(io.Writer)
	if !ok {
		return nil, errors.New("the connection has no Write method")
	}
	udp, _ := conn.(*net.UDPConn)
	return &Output{Datagrams: udp != nil, conn: w, udp: udp}, nil
}

// Close does nothing.
func (*Output) Close() error { return nil }

func (o *Output) abortWrites(*wait.Sleeper) {
	if conn, ok := o.conn.(interface{ SetWriteDeadline(time.Time) error }); ok {
		_ = conn.SetWriteDeadline(time.Now())
	}
}

func (o *Output) address(to netip.AddrPort) (address, error) {
	if to.IsValid() && o.udp == nil {
		return to, errors.New("only a UDP socket takes an address")
	}
	return to, nil
}

func (o *Output) write(b []byte, to *address) (n int, errno syscall.Errno) {
	var err error
	if to.IsValid() {
		n, err = o.udp.WriteToUDPAddrPort(b, *to)
	} else {
		n, err = o.conn.Write(b)
	}
	if err != nil && !errors.As(err, &errno) {
		errno = syscall.EPIPE // it was closed
	}
	return max(n, 0), errno
}

func (*Output) awaitWritable(bool) (ready bool) {
	time.Sleep(time.Millisecond)
	return true
}
