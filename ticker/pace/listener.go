package pace

import (
	"errors"
	"fmt"
	"log"
	"net"
	"sync/atomic"
)

// maxFailures is how many errors in a row Accept returns for connections that got no limits. It only logs the later errors. A
// server doubles its sleep after each error from Accept, up to a second in net/http. With a higher maximum, a series of failing
// clients could shut out the other clients.
const maxFailures = 3

type listener struct {
	net.Listener
	limits   func(net.Conn) (Limits, error)
	failures atomic.Int64 // how many consecutive connections got no limits
}

// NewListener returns a listener that wraps each connection from l in a [*Conn]. Accept calls limits
// for every new connection, so limits should not block.
//
// If limits returns an error or a nil pacer, Accept closes that connection and returns a [net.Error] that is Temporary.
// [net/http.Serve] logs such an error and goes on. From the fourth consecutive failure on, Accept does not return the error: it
// writes the error to the standard logger, and waits for the next connection.
func NewListener(l net.Listener, limits func(net.Conn) (Limits, error)) (net.Listener, error) {
	if l == nil || limits == nil {
		return nil, errors.New("pace: the listener or its function for limits is nil")
	}
	return &listener{Listener: l, limits: limits}, nil
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		paced, err := l.pace(conn)
		if err == nil {
			l.failures.Store(0)
			return paced, nil
		}
		err = clientError{fmt.Errorf("pace: closed the connection from %v, which got no limits: %w", conn.RemoteAddr(), err)}
		_ = conn.Close() // nothing was written to it
		if l.failures.Add(1) <= maxFailures {
			return nil, err
		}
		log.Print(err)
	}
}

func (l *listener) pace(conn net.Conn) (*Conn, error) {
	limits, err := l.limits(conn)
	if err != nil {
		return nil, err
	}
	return NewConn(conn, limits)
}

// A clientError is a net.Error that concerns one client, and not the listener.
type clientError struct{ error }

func (e clientError) Unwrap() error { return e.error }
func (clientError) Timeout() bool   { return false }
func (clientError) Temporary() bool { return true }
