package jitter

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/takt/takt/internal/bucket"
)

// HdrHistogram's compressed V2 encoding is, in big-endian order:
//
//	outer cookie | compressed length | zlib(encodingHeader | packed counts)
const (
	varintCounts    = 0x10 // the part of both cookies that says the counts are varints
	outerCookie     = hdr.V2CompressedEncodingCookieBase | varintCounts
	innerCookie     = hdr.V2EncodingCookieBase | varintCounts
	outerHeaderSize = 8 // bytes: the cookie and the length

	// digits is the number of significant digits in every histogram.
	digits = 3
	// From this count on, HdrHistogram's varints differ from those of encoding/binary.
	unencodableCount = 1 << 55
)

// An encodingHeader starts the compressed part of the encoding.
type encodingHeader struct {
	Cookie, Length, Offset, Digits int32
	Lowest, Highest                int64
	Ratio                          float64
}

// Compressors are reused: a deflater takes a megabyte, and an inflater 40 kB.
var (
	deflaters = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}
	inflaters sync.Pool
)

// MarshalText implements [encoding.TextMarshaler].
func (h Histogram) MarshalText() ([]byte, error) {
	// The library's own encoder would make a megabyte of garbage for each histogram, in the middle of a run.
	var counts []byte
	next := 0
	for _, b := range h {
		index := bucket.Fine.Index(min(max(int64(b.Low), 0), bucket.Highest))
		if index < next || b.Count < 0 || b.Count >= unencodableCount {
			return nil, errors.New("histogram: the buckets do not rise, or a count is impossible")
		}
		counts = bucket.AppendCount(counts, index-next, b.Count)
		next = index + 1
	}
	compressed, err := deflateCounts(counts)
	if err != nil {
		return nil, err
	}
	raw := binary.BigEndian.AppendUint32(nil, uint32(outerCookie))
	raw = binary.BigEndian.AppendUint32(raw, uint32(len(compressed)))
	raw = append(raw, compressed...)
	return base64.StdEncoding.AppendEncode(nil, raw), nil
}

// deflateCounts returns the compressed part of the encoding.
func deflateCounts(counts []byte) ([]byte, error) {
	var compressed bytes.Buffer
	z := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(z)
	z.Reset(&compressed)
	header := encodingHeader{Cookie: innerCookie, Length: int32(len(counts)), Digits: digits, Lowest: 1, Highest: bucket.Highest, Ratio: 1}
	errHeader := binary.Write(z, binary.BigEndian, header)
	_, errCounts := z.Write(counts)
	err := errors.Join(errHeader, errCounts, z.Close())
	return compressed.Bytes(), err
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Histogram) UnmarshalText(text []byte) error {
	// The library's own decoder would allocate as many buckets as the text asks for: 60 bytes can ask for 49 MB.
	buckets := bucket.Fine.Index(bucket.Highest) + 1
	counts, err := inflateCounts(text, buckets)
	if err != nil {
		return fmt.Errorf("histogram: %w", err)
	}
	*h = nil
	return bucket.EachCount(counts, buckets, func(index int, count int64) {
		*h = append(*h, Bucket{Nanos(bucket.Fine.Low(index)), count})
	})
}

// inflateCounts returns the packed counts of an encoded histogram, which must have a result's buckets.
func inflateCounts(text []byte, buckets int) ([]byte, error) {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) < outerHeaderSize || int32(binary.BigEndian.Uint32(raw)) != outerCookie {
		return nil, errors.New("not an encoded HdrHistogram")
	}
	z, err := newInflater(bytes.NewReader(raw[outerHeaderSize:]))
	if err != nil {
		return nil, err
	}
	defer inflaters.Put(z)
	var header encodingHeader
	if err := binary.Read(z, binary.BigEndian, &header); err != nil {
		return nil, err
	}
	if header.Digits != digits || header.Lowest != 1 || header.Highest != bucket.Highest {
		return nil, fmt.Errorf("it has %d digits from %d to %d, where a result has %d from 1 ns to 1 h",
			header.Digits, header.Lowest, header.Highest, digits)
	}
	// Reading to the end verifies the checksum.
	counts, err := io.ReadAll(io.LimitReader(z, int64(buckets)*binary.MaxVarintLen64))
	if err != nil {
		return nil, err
	}
	if len(counts) != int(header.Length) {
		return nil, errors.New("its length is wrong")
	}
	return counts, nil
}

func newInflater(compressed io.Reader) (io.Reader, error) {
	if z, ok := inflaters.Get().(io.Reader); ok {
		return z, z.(zlib.Resetter).Reset(compressed, nil)
	}
	return zlib.NewReader(compressed)
}
