package pace

import (
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/takt/takt/ticker/pace/internal/send"
)

// Sizes of a datagram's payload, in bytes.
const (
	maxDatagram      = 1 << 16
	ethernetDatagram = 1472 // what an MTU of 1500 leaves after the IPv4 and UDP headers
	safeDatagram     = 1232 // what IPv6's smallest MTU, 1280, leaves after the IPv6 and UDP headers
)

// isDatagram reports whether each write to v, or read from it, is one datagram.
func isDatagram(v any) bool {
	switch paced := v.(type) {
	case *reader:
		return paced.datagrams
	case *Conn:
		return paced.in.datagrams
	}
	if conn, ok := v.(syscall.Conn); ok && send.IsDatagram(conn) {
		return true
	}
	conn, ok := v.(net.Conn)
	if !ok || conn.LocalAddr() == nil {
		return false
	}
	network := conn.LocalAddr().Network()
	return strings.HasPrefix(network, "udp") || network == "unixgram" || network == "unixpacket"
}

// isUDP reports whether w is a UDP socket.
func isUDP(w io.Writer) bool {
	conn, ok := w.(net.Conn)
	return ok && conn.LocalAddr() != nil && strings.HasPrefix(conn.LocalAddr().Network(), "udp")
}

// A datagramSplitter splits a stream into datagrams that need no IP fragments. A write that already
// fits an Ethernet packet may be a message, and is not split.
type datagramSplitter struct{ w io.Writer }

func (s datagramSplitter) Write(b []byte) (done int, err error) {
	if len(b) <= ethernetDatagram {
		return s.w.Write(b)
	}
	for done < len(b) && err == nil {
		var n int
		n, err = s.w.Write(b[done:min(done+safeDatagram, len(b))])
		done += n
	}
	return done, err
}
