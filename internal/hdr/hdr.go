// Package hdr writes and reads a histogram as text, in HdrHistogram's compressed V2 encoding.
package hdr

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"sync"

	"github.com/takt/takt/internal/bucket"
)

// The encoding is base64 of this, in big-endian order:
//
//	outer cookie | compressed length | zlib(header | packed counts)
//
// HdrHistogram's library is not used here. Its encoder would make a megabyte of garbage for each histogram, in
// the middle of a run. Its decoder would allocate every bucket that the header declares: 60 bytes can declare 49 MB.
const (
	outerCookie     = 0x1c849304
	innerCookie     = 0x1c849303
	wordSizeBits    = 0xf0 // the bits of each cookie that hold the word size
	varintCounts    = 0x10 // the value of those bits that Encode writes
	outerHeaderSize = 8    // the size in bytes of the outer cookie and the compressed length

	fineDigits = 3 // the significant digits of bucket.Fine
	maxDigits  = 5 // the maximum number of significant digits that HdrHistogram allows
)

// A header starts the compressed part of the encoding.
type header struct {
	Cookie  int32
	Length  int32   // the size of the packed counts, in bytes
	Offset  int32   // HdrHistogram's normalizing index offset; not used here
	Digits  int32   // the number of significant decimal digits
	Lowest  int64   // the lowest value that the histogram tells from 0
	Highest int64   // the highest value that the histogram can hold
	Ratio   float64 // HdrHistogram's ratio for converting integers to floats; not used here
}

// Encode returns the text of a [bucket.Fine] histogram, from the counts that [bucket.AppendCount] packed.
func Encode(packed []byte) ([]byte, error) {
	var compressed bytes.Buffer
	z := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(z)
	z.Reset(&compressed)
	h := header{
		Cookie:  innerCookie | varintCounts,
		Length:  int32(len(packed)),
		Digits:  fineDigits,
		Lowest:  1,
		Highest: bucket.Highest,
		Ratio:   1,
	}
	errHeader := binary.Write(z, binary.BigEndian, h)
	_, errCounts := z.Write(packed)
	if err := errors.Join(errHeader, errCounts, z.Close()); err != nil {
		return nil, err
	}
	raw := binary.BigEndian.AppendUint32(nil, outerCookie|varintCounts)
	raw = binary.BigEndian.AppendUint32(raw, uint32(compressed.Len()))
	raw = append(raw, compressed.Bytes()...)
	return base64.StdEncoding.AppendEncode(nil, raw), nil
}

// A Decoded is a histogram of any layout, with its counts still packed.
type Decoded struct {
	header header
	packed []byte
}

const notEncoded = "not an encoded HdrHistogram"

// ErrOtherEncoding is what [Decode] returns for base64 that does not start with V2's cookie.
var ErrOtherEncoding = errors.New(notEncoded)

// Decode decodes the text of a histogram. It returns an error if the packed counts take more than maxBytes.
func Decode(text []byte, maxBytes int) (Decoded, error) {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) < outerHeaderSize {
		return Decoded{}, errors.New(notEncoded)
	}
	if binary.BigEndian.Uint32(raw)&^wordSizeBits != outerCookie {
		return Decoded{}, ErrOtherEncoding
	}
	z, err := newInflater(bytes.NewReader(raw[outerHeaderSize:]))
	if err != nil {
		return Decoded{}, err
	}
	defer inflaters.Put(z)
	var h header
	if err := binary.Read(z, binary.BigEndian, &h); err != nil {
		return Decoded{}, err
	}
	packed, err := io.ReadAll(io.LimitReader(z, int64(maxBytes))) // reading to the end verifies the checksum
	switch {
	case err != nil:
		return Decoded{}, err
	case len(packed) != int(h.Length):
		return Decoded{}, errors.New("its length is wrong")
	case h.Digits < 0 || h.Digits > maxDigits || h.Lowest < 1 || h.Lowest > bucket.Highest:
		return Decoded{}, fmt.Errorf("it has %d digits from %d, which no histogram of times has", h.Digits, h.Lowest)
	}
	return Decoded{h, packed}, nil
}

// CheckFine returns an error unless the histogram has the buckets that [Encode] writes.
func (d Decoded) CheckFine() error {
	h := d.header
	if h.Digits != fineDigits || h.Lowest != 1 || h.Highest != bucket.Highest {
		return fmt.Errorf("it has %d digits from %d to %d, where a result has %d from 1 ns to 1 h", h.Digits, h.Lowest, h.Highest, fineDigits)
	}
	return nil
}

// Each calls visit for each occupied bucket, with the bucket's smallest value, largest value and count. It returns an error if the
// counts extend past the bucket that holds the value highest.
func (d Decoded) Each(highest int64, visit func(low, high, count int64)) error {
	// A step is Lowest, rounded down to a power of two. The first 2·10^Digits buckets, rounded up to a power of two, are one step wide.
	layout := bucket.Layout(bits.Len64(2*uint64(math.Pow10(int(d.header.Digits))) - 1))
	step := bits.Len64(uint64(d.header.Lowest)) - 1
	return bucket.EachCount(d.packed, layout.Index(highest>>step)+1, func(index int, count int64) {
		visit(layout.Low(index)<<step, (layout.High(index)+1)<<step-1, count)
	})
}

// Compressors are reused: a deflater takes a megabyte, and an inflater 40 kB.
var (
	deflaters = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}
	inflaters sync.Pool
)

func newInflater(compressed io.Reader) (io.Reader, error) {
	if z, ok := inflaters.Get().(io.Reader); ok {
		return z, z.(zlib.Resetter).Reset(compressed, nil)
	}
	return zlib.NewReader(compressed)
}
