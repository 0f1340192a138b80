//go:build !linux

package wait

import (
	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/rt"
)

// A poller waits on Go's timers, for at most a second at a time, so that it notices clock steps.
type poller struct{}

func (*poller) open(rt.Clock) error { return nil }
func (*poller) close() error        { return nil }
func (*poller) wake()               {}

func (*poller) wait(s *Sleeper, t, _ int64, _ bool) int64 { return s.Sleep(min(t, nosplit.Now()+1e9)) }

func (*poller) poll() int64 { return nosplit.Now() }
func (*poller) ready() bool { return false }
