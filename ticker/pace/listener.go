package pace

import (
	"errors"
	"net"
)

type listener struct {
	net.Listener
	limits func(net.Conn) (Limits, error)
}

// NewListener returns a listener whose connections are each a [*Conn]. Accept calls
// limits for every new connection, so it should not block. If the limits cannot be
// had or hold a nil pacer, Accept closes that connection and returns the error.
func NewListener(l net.Listener, limits func(net.Conn) (Limits, error)) (net.Listener, error) {
	if l == nil || limits == nil {
		return nil, errors.New("pace: the listener or its function for limits is nil")
	}
	return &listener{l, limits}, nil
}

func (l *listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	limits, err := l.limits(conn)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	paced, err := NewConn(conn, limits)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return paced, nil
}
