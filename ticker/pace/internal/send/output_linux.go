package send

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/sysnum"
	"github.com/takt/takt/internal/wait"
)

// An Output is a Sender's own duplicate of a descriptor. So even if the program closes the original, the descriptor number that
// the thread writes to is never reused for another file.
type Output struct {
	Datagrams bool // the descriptor is a socket that keeps message boundaries

	fd           int
	unwritableFD int               // a descriptor that refuses every write; see abortWrites
	family       int               // the socket's address family; 0 if the descriptor is not a socket
	connected    bool              // false only for a socket that has no peer
	blocks       bool              // a write can block: the descriptor is not a socket, and is in blocking mode
	poll         unix.PollFd       // an argument of ppoll in awaitWritable
	timeout      sysnum.Timespec   // an argument of ppoll in awaitWritable
	zones        map[string]uint32 // a cache of the interface index for each IPv6 zone
	closeMu      sync.Mutex        // keeps abortWrites from using fd while Close closes it
}

// An address is a sockaddr_in or a sockaddr_in6, or empty.
type address struct {
	size uint32 // how many bytes of raw are in use; 0 for no address
	raw  [unix.SizeofSockaddrInet6]byte
}

// Byte offsets in an address. Both kinds begin with the family.
const (
	portOffset = 2  // sin_port and sin6_port
	ip4Offset  = 4  // sin_addr
	ip6Offset  = 8  // sin6_addr
	zoneOffset = 24 // sin6_scope_id
)

// IsDatagram reports whether conn is a socket that keeps message boundaries.
func IsDatagram(conn syscall.Conn) (is bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			kind, err := unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TYPE)
			is = err == nil && kind != unix.SOCK_STREAM
		})
	}
	return is
}

// OpenOutput duplicates conn's descriptor.
func OpenOutput(conn syscall.Conn) (*Output, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	o := &Output{Datagrams: IsDatagram(conn), zones: map[string]uint32{"": 0}}
	const firstFree = 3 // past standard input, output and error
	var errDup error
	err = raw.Control(func(fd uintptr) { o.fd, errDup = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, firstFree) })
	if err = errors.Join(err, errDup); err != nil {
		return nil, err
	}
	mode, _ := unix.FcntlInt(uintptr(o.fd), unix.F_GETFL, 0)
	if mode&unix.O_ACCMODE == unix.O_RDONLY {
		err = errors.New("the descriptor is not open for writing")
	} else {
		o.unwritableFD, err = unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return nil, errors.Join(err, unix.Close(o.fd))
	}
	if family, err := unix.GetsockoptInt(o.fd, unix.SOL_SOCKET, unix.SO_DOMAIN); err == nil {
		o.family = family
	}
	o.blocks = o.family == 0 && mode&unix.O_NONBLOCK == 0
	_, err = unix.Getpeername(o.fd)
	o.connected = !errors.Is(err, unix.ENOTCONN)
	o.poll = unix.PollFd{Fd: int32(o.fd), Events: unix.POLLOUT}
	return o, nil
}

// Close releases the duplicate.
func (o *Output) Close() error {
	o.closeMu.Lock()
	fd := o.fd
	o.fd = -1
	o.closeMu.Unlock()
	return errors.Join(unix.Close(fd), unix.Close(o.unwritableFD)) // the last close of a socket can block under SO_LINGER
}

// abortWrites ends a write that blocks, and makes every later write fail. A signal alone would only
// restart the write, so abortWrites first duplicates unwritableFD onto fd.
func (o *Output) abortWrites(sleeper *wait.Sleeper) {
	o.closeMu.Lock()
	defer o.closeMu.Unlock()
	if o.fd >= 0 {
		_ = unix.Dup3(o.unwritableFD, o.fd, unix.O_CLOEXEC)
		sleeper.Interrupt()
	}
}

// address converts to into a sockaddr for o's socket. The zero AddrPort gives an empty address. It is an error if the socket needs
// an address and gets none, or cannot use this one.
func (o *Output) address(to netip.AddrPort) (a address, err error) {
	ip := to.Addr()
	switch {
	case !ip.IsValid() && o.Datagrams && !o.connected:
		return a, errors.New("the socket is not connected, so each message needs an address")
	case !ip.IsValid():
		return a, nil
	case !o.Datagrams || (o.family != unix.AF_INET && o.family != unix.AF_INET6):
		return a, errors.New("only a UDP socket takes an address")
	case o.family == unix.AF_INET && !ip.Unmap().Is4():
		return a, fmt.Errorf("an IPv4 socket cannot reach %v", to)
	case o.family == unix.AF_INET:
		a.size = unix.SizeofSockaddrInet4
		*(*[4]byte)(a.raw[ip4Offset:]) = ip.As4()
	default:
		zone, err := o.zone(ip.Zone())
		if err != nil {
			return a, fmt.Errorf("%v: %w", to, err)
		}
		a.size = unix.SizeofSockaddrInet6
		*(*[16]byte)(a.raw[ip6Offset:]) = ip.As16()
		binary.NativeEndian.PutUint32(a.raw[zoneOffset:], zone)
	}
	binary.NativeEndian.PutUint16(a.raw[:], uint16(o.family))
	binary.BigEndian.PutUint16(a.raw[portOffset:], to.Port())
	return a, nil
}

// zone returns the interface index for an IPv6 zone, which is an interface's name or a number.
func (o *Output) zone(name string) (uint32, error) {
	_, known := o.zones[name]
	if !known {
		index, err := strconv.Atoi(name)
		if err != nil {
			link, err := net.InterfaceByName(name)
			if err != nil {
				return 0, err
			}
			index = link.Index
		}
		o.zones[name] = uint32(index)
	}
	return o.zones[name], nil
}

// write makes one system call to write b, to the address to unless that is empty. It returns the number of bytes written.
//
//go:nosplit
//go:norace
func (o *Output) write(b []byte, to *address) (int, syscall.Errno) {
	var n, name uintptr
	var errno syscall.Errno
	if to.size > 0 {
		name = uintptr(unsafe.Pointer(&to.raw))
	}
	data := uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	if o.family != 0 {
		n, _, errno = syscall.RawSyscall6(unix.SYS_SENDTO, uintptr(o.fd), data, uintptr(len(b)),
			unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, name, uintptr(to.size))
	} else if nosplit.Detached { // nosplit.Syscall's frame would exceed the nosplit stack limit
		n, _, errno = syscall.RawSyscall6(unix.SYS_WRITE, uintptr(o.fd), data, uintptr(len(b)), 0, 0, 0)
	} else {
		n, _, errno = syscall.Syscall6(unix.SYS_WRITE, uintptr(o.fd), data, uintptr(len(b)), 0, 0, 0)
	}
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

// awaitWritable waits until a write may succeed, and reports whether ppoll returned an event. It waits a millisecond at most,
// because a socket has room for a message well before it polls as writable.
//
// wroteNothing says that the last write wrote no bytes. If the descriptor has also hung up, it would poll as ready at once, so
// awaitWritable sleeps for the millisecond instead.
//
//go:nosplit
//go:norace
func (o *Output) awaitWritable(wroteNothing bool) (ready bool) {
	nfds := uintptr(1)
	if wroteNothing && o.poll.Revents&^unix.POLLOUT != 0 {
		nfds = 0
		o.poll.Revents = 0
	}
	o.timeout.Sec, o.timeout.Nsec = 0, 1e6 // 1 ms
	if nosplit.Detached {                  // nosplit.Syscall's frame would exceed the nosplit stack limit
		_, _, _ = syscall.RawSyscall6(sysnum.Ppoll, uintptr(unsafe.Pointer(&o.poll)), nfds, uintptr(unsafe.Pointer(&o.timeout)), 0, 0, 0)
	} else {
		_, _, _ = syscall.Syscall6(sysnum.Ppoll, uintptr(unsafe.Pointer(&o.poll)), nfds, uintptr(unsafe.Pointer(&o.timeout)), 0, 0, 0)
	}
	return o.poll.Revents != 0
}
