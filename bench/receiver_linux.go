package main

import (
	"encoding/binary"
	"errors"
	"math"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/rt"
)

// The receiver [role] collects the kernel's timestamp of each packet on the inherited UDP socket, and returns the figures of
// [gapFigures] or [streamFigures]. gap is the intended time between two packets. An empty datagram marks the start, and another the
// end. The receiver runs on the first CPU. It polls instead of blocking, so that the sender does not spend time on waking it.
var _ = registerRole("receiver", func(gap time.Duration) (figures, error) {
	cpus, err := rt.AllowedCPUs()
	if err == nil {
		_, err = rt.Confine(cpus[:1])
	}
	if err != nil {
		return nil, err
	}
	const bufferSize = 32 << 20 // bytes; enough for the packets that arrive during one sleep
	if unix.SetsockoptInt(inheritedFD, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, bufferSize) != nil {
		_ = unix.SetsockoptInt(inheritedFD, unix.SOL_SOCKET, unix.SO_RCVBUF, bufferSize)
	}
	errStamps := unix.SetsockoptInt(inheritedFD, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	errNonblock := unix.SetNonblock(inheritedFD, true)
	if err := errors.Join(errStamps, errNonblock); err != nil {
		return nil, err
	}
	stamps := make([]int64, 0, 1<<20)
	slow := map[uint16][]int64{} // the slow streams' timestamps, by stream number (a packet's first two bytes)
	b := make([]byte, 2)
	control := make([]byte, 64)
	begun := false
	for {
		n, _, _, peer, err := unix.Recvmsg(inheritedFD, b, control, 0)
		switch {
		case errors.Is(err, unix.EAGAIN):
			time.Sleep(5 * time.Millisecond)
		case err != nil:
			return nil, err
		case n > 0:
			stamp := (*unix.Timespec)(unsafe.Pointer(&control[unix.CmsgLen(0)]))
			stream := binary.BigEndian.Uint16(b)
			if stream == 0 {
				stamps = append(stamps, stamp.Nano())
			} else {
				slow[stream] = append(slow[stream], stamp.Nano())
			}
		case begun && len(slow) > 0:
			return streamFigures(stamps, gap, slow)
		case begun:
			return gapFigures(stamps, gap)
		default:
			time.Sleep(20 * time.Millisecond) // the kernel turns stamping on in the background
			begun = true
			if unix.Sendto(inheritedFD, b, 0, peer) != nil {
				return nil, errors.New("cannot answer the sender")
			}
		}
	}
})

// gapFigures returns the percentiles of the gap error: the absolute difference between gap and the time from one packet to the next.
// stamps holds the arrival times in ns. The figure "rate" is the achieved rate as a fraction of the intended rate.
func gapFigures(stamps []int64, gap time.Duration) (figures, error) {
	if len(stamps) < 2 {
		return nil, errors.New("fewer than two packets arrived")
	}
	var gapErrors []float64
	for i, at := range stamps[1:] {
		gapErrors = append(gapErrors, math.Abs(float64(at-stamps[i]-int64(gap))))
	}
	f := percentiles(gapErrors)
	f["rate"] = float64(len(gapErrors)) * float64(gap) / float64(stamps[len(gapErrors)]-stamps[0])
	f["rate error"] = math.Abs(f["rate"] - 1)
	return f, nil
}
