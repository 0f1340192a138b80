package send

import "github.com/takt/takt/internal/bucket"

// Buffers come in 8 sizes to each doubling, so at most an eighth of one is wasted.
const bufferSizes = bucket.Layout(4)

// buffers keeps the buffers of finished messages for the next, so that a steady flow allocates nothing.
// What a peak took beyond the limit is left to the collector.
type buffers struct {
	spare [32 << (bufferSizes - 1)][][]byte // by size; enough for any int32

	// In bytes.
	limit      int // of used and idle together; a 64th of it may be idle in any case
	used, idle int
}

func (p *buffers) copyOf(data []byte) []byte {
	size := bufferSizes.Index(int64(len(data)))
	last := len(p.spare[size]) - 1
	capacity := int(bufferSizes.High(size))
	p.used += capacity
	if last < 0 {
		return append(make([]byte, 0, capacity), data...)
	}
	b := p.spare[size][last]
	p.spare[size][last] = nil
	p.spare[size] = p.spare[size][:last]
	p.idle -= capacity
	return append(b, data...)
}

func (p *buffers) release(b []byte) {
	p.used -= cap(b)
	if cap(b) > 0 && p.idle+cap(b) <= max(p.limit-p.used, p.limit/64) {
		size := bufferSizes.Index(int64(cap(b)))
		p.spare[size] = append(p.spare[size], b[:0])
		p.idle += cap(b)
	}
}
