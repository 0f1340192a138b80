package send

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// maxBatch is the maximum number of datagrams in a batch. Every kernel with UDP_SEGMENT accepts this
	// many segments in one call.
	maxBatch = 64
	// maxSegmented is the largest payload of a UDP datagram over IPv4, in bytes. It also bounds the total size of a UDP_SEGMENT send.
	maxSegmented = 65507
)

// These types mirror the kernel's structs. They hold addresses as uintptr, because code in syscall state must write no
// pointers: see package nosplit.
type (
	iovec struct{ base, length uintptr }

	msghdr struct {
		name          uintptr
		nameLength    uint32
		iov, iovCount uintptr
		control       uintptr
		controlLength uintptr
		flags         int32
	}

	mmsghdr struct {
		header msghdr
		_      uint32 // msg_len, in which the kernel returns the bytes sent
	}

	// A segmentSize is the control message UDP_SEGMENT: a struct cmsghdr, followed by the size of each datagram in bytes.
	segmentSize struct {
		length      uintptr
		level, kind int32
		size        uint16
	}
)

// A batch sends several datagrams in one system call. Where it can, it uses UDP segmentation (UDP_SEGMENT): one sendmsg that the
// kernel splits into datagrams, called segments. Otherwise it uses sendmmsg.
//
// The batch, the data and the addresses must be on the heap, where Go does not move them.
type batch struct {
	errno syscall.Errno // the error of the last send, if that sent nothing

	count        int               // how many datagrams have been added
	segments     int               // how many datagrams, from the first, can go in one UDP_SEGMENT send
	segmentBytes uintptr           // the total size of those segments
	data         [maxBatch]iovec   // the payload of each datagram
	messages     [maxBatch]mmsghdr // the argument of sendmmsg
	firstAddress address           // the destination of the first datagram, which all segments must share

	segmented msghdr      // the argument of sendmsg for a UDP_SEGMENT send
	control   segmentSize // the control message of segmented
	probed    bool        // send has checked whether the socket can use segmentation
	option    [2]int32    // for getsockopt: the value, and its length
	// segmentBelow is the size in bytes below which datagrams are sent as segments. It is 0 if the socket cannot use segmentation.
	segmentBelow uintptr
}

//go:nosplit
//go:norace
func (b *batch) reset() {
	b.count = 0
	b.segments = 0
	b.segmentBytes = 0
}

// add appends a datagram for the address to. It reports false if the batch is full.
//
//go:nosplit
//go:norace
func (b *batch) add(data []byte, to *address) bool {
	if b.count == maxBatch {
		return false
	}
	size := uintptr(len(data))
	v, h := &b.data[b.count], &b.messages[b.count].header
	v.base = uintptr(unsafe.Pointer(unsafe.SliceData(data)))
	v.length = size
	h.iov = uintptr(unsafe.Pointer(v))
	h.iovCount = 1
	h.name = 0
	h.nameLength = to.size
	if to.size > 0 {
		h.name = uintptr(unsafe.Pointer(&to.raw))
	}
	if b.count == 0 {
		b.firstAddress = *to
	}
	// Segments go to one address, and all but the last have one size.
	isSegment := b.segments == b.count && size > 0 && size <= b.data[0].length && b.segmentBytes+size <= maxSegmented
	isSegment = isSegment && to.size == b.firstAddress.size
	isSegment = isSegment && (b.count == 0 || b.data[b.count-1].length == b.data[0].length)
	for i := uint32(0); isSegment && i < to.size; i++ {
		isSegment = to.raw[i] == b.firstAddress.raw[i]
	}
	if isSegment {
		b.segments++
		b.segmentBytes += size
	}
	b.count++
	return true
}

// send sends the first datagrams of the batch, or all of them, and returns how many it sent. After an error,
// sent is 0 and b.errno is set.
//
//go:nosplit
//go:norace
func (b *batch) send(out *Output) (sent int) {
	const flags = unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL
	if !b.probed {
		// A kernel without segmentation would ignore the request, and send one large datagram.
		b.probed = true
		b.option[1] = 4
		_, _, b.errno = syscall.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(out.fd), unix.SOL_UDP, unix.UDP_SEGMENT,
			uintptr(unsafe.Pointer(&b.option[0])), uintptr(unsafe.Pointer(&b.option[1])), 0)
		if b.errno == 0 && b.option[0] == 0 {
			b.segmentBelow = maxSegmented
		}
	}
	if b.segments > 1 && b.data[0].length < b.segmentBelow {
		b.prepareSegments()
		_, _, b.errno = syscall.RawSyscall6(unix.SYS_SENDMSG, uintptr(out.fd), uintptr(unsafe.Pointer(&b.segmented)), flags, 0, 0, 0)
		switch b.errno {
		case 0:
			return b.segments
		case unix.EINVAL, unix.EMSGSIZE, unix.EIO: // too large for the route, or the route has no checksum offload; nothing was sent
			b.segmentBelow = b.data[0].length
		default:
			return 0
		}
	}
	var n uintptr
	n, _, b.errno = syscall.RawSyscall6(unix.SYS_SENDMMSG, uintptr(out.fd), uintptr(unsafe.Pointer(&b.messages)),
		uintptr(b.count), flags, 0, 0)
	if b.errno != 0 {
		return 0
	}
	return int(n)
}

// prepareSegments fills in b.segmented and b.control, to send the first b.segments datagrams with UDP_SEGMENT.
//
//go:nosplit
//go:norace
func (b *batch) prepareSegments() {
	b.control.length = unsafe.Offsetof(b.control.size) + unsafe.Sizeof(b.control.size)
	b.control.level = unix.SOL_UDP
	b.control.kind = unix.UDP_SEGMENT
	b.control.size = uint16(b.data[0].length)
	h := &b.segmented
	h.name = b.messages[0].header.name
	h.nameLength = b.firstAddress.size
	h.iov = uintptr(unsafe.Pointer(&b.data))
	h.iovCount = uintptr(b.segments)
	h.control = uintptr(unsafe.Pointer(&b.control))
	h.controlLength = unsafe.Sizeof(b.control)
}
