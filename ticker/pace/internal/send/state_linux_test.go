//go:build !race

package send

import (
	"net/netip"
	"os"
	"runtime"
	"testing"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/internal/testing/worldstop"
)

func TestSenderGoesOnWhileTheWorldIsStopped(t *testing.T) {
	const messages = 10_000 // of a byte each, which a pipe holds
	r, w, err := os.Pipe()
	testenv.Check(t, err)
	defer r.Close()
	defer w.Close()
	out := testenv.Must(OpenOutput(w))
	defer out.Close()
	s := NewSender(out, messages, messages)
	for i := range int64(messages) {
		testenv.Must(s.Push(new(MessageList), nosplit.Now()+i*1e6, []byte{0}, netip.AddrPort{}))
	}
	bound, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		s.Bind()
		defer s.Unbind()
		close(bound)
		s.Run()
	}()
	<-bound
	worldstop.ExpectProgress(t, &s.outbox.puts)
	s.Abort()
	<-done
}
