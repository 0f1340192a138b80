//go:build !linux

package engine

import "github.com/takt/takt/rt"

// A poller waits on Go's timers, a second at most so that it sees clock steps.
type poller struct{}

func (*poller) open(rt.Clock) error { return nil }
func (*poller) close() error        { return nil }
func (*poller) ring()               {}

func (*poller) wait(s *sleeper, t, _ int64) int64 { return s.sleep(min(t, nanotime()+1e9)) }
