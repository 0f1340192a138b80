package send

import "github.com/takt/takt/internal/bucket"

// bufferSizes defines the size classes of buffers. There are 8 classes to each doubling, so at most an
// eighth of a buffer is wasted.
const bufferSizes = bucket.Layout(4)

// A bufferPool keeps the buffers of finished messages for later ones, so that a steady flow allocates
// nothing. After a peak, the buffers beyond maxBytes are left to the garbage collector.
type bufferPool struct {
	free [32 << (bufferSizes - 1)][][]byte // the idle buffers of each size class; enough classes for any int32

	maxBytes int // the limit on used plus idle; idle may always reach maxBytes/64
	used     int // the total capacity of the buffers that hold messages, in bytes
	idle     int // the total capacity of the buffers in free, in bytes
}

// copyOf returns a copy of data, in an idle buffer of the right size class if there is one.
func (p *bufferPool) copyOf(data []byte) []byte {
	size := bufferSizes.Index(int64(len(data)))
	last := len(p.free[size]) - 1
	capacity := int(bufferSizes.High(size))
	p.used += capacity
	if last < 0 {
		return append(make([]byte, 0, capacity), data...)
	}
	b := p.free[size][last]
	p.free[size][last] = nil
	p.free[size] = p.free[size][:last]
	p.idle -= capacity
	return append(b, data...)
}

// release takes back a buffer from copyOf, and keeps it for reuse if maxBytes allows.
func (p *bufferPool) release(b []byte) {
	p.used -= cap(b)
	if cap(b) > 0 && p.idle+cap(b) <= max(p.maxBytes-p.used, p.maxBytes/64) {
		size := bufferSizes.Index(int64(cap(b)))
		p.free[size] = append(p.free[size], b[:0])
		p.idle += cap(b)
	}
}
