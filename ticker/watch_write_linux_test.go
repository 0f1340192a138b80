package ticker

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/pty"
	"github.com/takt/takt/internal/testing/testenv"
)

// writableLinks each return the end to watch and write to, and a client's end.
var writableLinks = map[string]func(t *testing.T) (syscall.Conn, io.ReadCloser){
	"TCP": func(t *testing.T) (syscall.Conn, io.ReadCloser) {
		listener := testenv.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
		defer listener.Close()
		client := testenv.Must(net.Dial("tcp", listener.Addr().String()))
		server := testenv.Must(listener.AcceptTCP())
		t.Cleanup(func() { _, _ = client.Close(), server.Close() })
		return server, client
	},
	"blocking socket": func(t *testing.T) (syscall.Conn, io.ReadCloser) {
		return filesOf(t, testenv.Must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)))
	},
	"pipe": func(t *testing.T) (syscall.Conn, io.ReadCloser) {
		r, w := pipe(t)
		return w, r
	},
	"blocking pipe": func(t *testing.T) (syscall.Conn, io.ReadCloser) {
		var ends [2]int
		testenv.Check(t, unix.Pipe2(ends[:], unix.O_CLOEXEC))
		return filesOf(t, [2]int{ends[1], ends[0]})
	},
	"blocking slave of a terminal": func(t *testing.T) (syscall.Conn, io.ReadCloser) {
		device, port := terminal(t, false)
		testenv.Check(t, testenv.Must(port.SyscallConn()).Control(func(fd uintptr) { _ = unix.SetNonblock(int(fd), false) }))
		return port, device
	},
	"terminal":          func(t *testing.T) (syscall.Conn, io.ReadCloser) { return terminal(t, false) },
	"blocking terminal": func(t *testing.T) (syscall.Conn, io.ReadCloser) { return terminal(t, true) },
}

func filesOf(t *testing.T, fds [2]int) (ours, theirs *os.File) {
	ours, theirs = os.NewFile(uintptr(fds[0]), "ours"), os.NewFile(uintptr(fds[1]), "theirs")
	t.Cleanup(func() { _, _ = ours.Close(), theirs.Close() })
	return ours, theirs
}

func terminal(t *testing.T, blocking bool) (device, port *os.File) {
	device, port, err := pty.Open()
	if err != nil {
		t.Skipf("needs a pseudo-terminal: %v", err)
	}
	t.Cleanup(func() { _, _ = device.Close(), port.Close() })
	testenv.Check(t, testenv.Must(device.SyscallConn()).Control(func(fd uintptr) { _ = unix.SetNonblock(int(fd), !blocking) }))
	return device, port
}

func modeOf(conn syscall.Conn) (mode int) {
	_ = testenv.Must(conn.SyscallConn()).Control(func(fd uintptr) { mode, _ = unix.FcntlInt(fd, unix.F_GETFL, 0) })
	return mode
}

// checkAClientCannotStopTheLoop writes until the link is full, and then has the client read all that was accepted.
func checkAClientCannotStopTheLoop(t *testing.T, l *Loop, conn syscall.Conn, client io.Reader) {
	mode := modeOf(conn)
	h := testenv.Must(l.Watch(conn, func(Tick) error { return errors.New("there is no input") }))
	reply := make([]byte, 100_000)
	var written, refused int
	testenv.Must(l.Add(Task{Rate: Every(ms), Do: func(Tick) error {
		for i := range reply {
			reply[i] = byte((written + i) % 251)
		}
		n, err := h.Write(reply)
		written += n
		if errors.Is(err, io.ErrShortWrite) != (n < len(reply)) {
			t.Errorf("%d bytes, and the error %v", n, err)
			return Stop
		}
		if n == 0 {
			refused++
		}
		if refused == 3 {
			return Stop
		}
		return nil
	}}))
	testenv.Check(t, l.Run(t.Context()))
	got := make([]byte, written)
	testenv.Must(io.ReadFull(client, got))
	for i, b := range got {
		if b != byte(i%251) {
			t.Fatalf("byte %d of %d is wrong", i, written)
		}
	}
	if written == 0 || modeOf(conn) != mode {
		t.Errorf("%d bytes were written, and the mode went from %o to %o", written, mode, modeOf(conn))
	}
}

func TestAClientThatDoesNotReadCannotStopTheLoop(t *testing.T) {
	for name, open := range writableLinks {
		t.Run(name, func(t *testing.T) {
			conn, client := open(t)
			checkAClientCannotStopTheLoop(t, new(Loop), conn, client)
			checkAClientCannotStopTheLoop(t, &Loop{Clock: NewSimClock(0)}, conn, client)
			synctest.Test(t, func(t *testing.T) { checkAClientCannotStopTheLoop(t, new(Loop), conn, client) })
		})
	}
}

func TestAReaderThatLeavesAFullPipeGivesOneCall(t *testing.T) {
	for _, clock := range []Clock{Monotonic, NewSimClock(0)} {
		r, w := pipe(t)
		l := &Loop{Clock: clock}
		var errs []error
		h := testenv.Must(l.Watch(w, func(k Tick) error {
			_, err := k.Handle.Write([]byte("more"))
			errs = append(errs, err)
			if len(errs) > 1 {
				return Stop
			}
			_, err = l.At(k.Start.Add(5*ms), func(Tick) error { return Stop })
			return err
		}))
		testenv.Must(h.Write([]byte("unread")))
		testenv.Check(t, r.Close())
		run(t, l)
		if len(errs) != 1 || !errors.Is(errs[0], syscall.EPIPE) {
			t.Errorf("got %v", errs)
		}
	}
}

func TestWriteDoesNotWaitForABlockedWriter(t *testing.T) {
	_, w := pipe(t)
	h := testenv.Must(new(Loop).Watch(w, func(Tick) error { return nil }))
	go func() { _, _ = w.Write(make([]byte, 1<<20)) }() // until the pipe is closed
	for err := error(nil); !errors.Is(err, io.ErrShortWrite); time.Sleep(ms) {
		_, err = h.Write(make([]byte, 4096))
	}
	reply := make([]byte, 4096)
	allocations := testing.AllocsPerRun(100, func() { _, _ = h.Write(reply) })
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestOtherWritersOfABlockingDescriptorStillBlock(t *testing.T) {
	for _, name := range []string{"blocking pipe", "blocking slave of a terminal"} {
		t.Run(name, func(t *testing.T) {
			conn, _ := writableLinks[name](t)
			h := testenv.Must(new(Loop).Watch(conn, func(Tick) error { return nil }))
			done := make(chan struct{})
			go func() {
				defer close(done)
				for range 5000 {
					_, _ = h.Write([]byte("a reply")) // most find it full
				}
			}()
			changed := false
			for waiting := true; waiting; {
				changed = changed || modeOf(conn)&unix.O_NONBLOCK != 0
				select {
				case <-done:
					waiting = false
				default:
				}
			}
			if changed {
				t.Error("the descriptor left its blocking mode")
			}
		})
	}
}

func TestWriteRefusals(t *testing.T) {
	r, w := pipe(t)
	l := new(Loop)
	idle := func(Tick) error { return nil }
	removed, closed := testenv.Must(l.Watch(w, idle)), testenv.Must(l.Watch(w, idle))
	testenv.Check(t, errors.Join(removed.Remove(), w.Close()))
	for h, want := range map[*Handle]error{
		testenv.Must(l.At(0, idle)):    errNotWatch,
		testenv.Must(l.Watch(r, idle)): syscall.EBADF,
		removed:                        ErrRemoved,
		closed:                         os.ErrClosed,
	} {
		if n, err := h.Write([]byte{1}); n != 0 || !errors.Is(err, want) {
			t.Errorf("%d, %v; want %v", n, err, want)
		}
	}
}
