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

// digits is the number of significant digits in every histogram.
const digits = 3

// A Bucket counts the samples from Low to High.
type Bucket struct {
	Low   Nanos
	Count int64
}

// BucketOf returns the bucket that holds v, with that count.
func BucketOf(v Nanos, count int64) Bucket {
	return Bucket{Nanos(bucket.Fine.Floor(int64(min(v, Nanos(bucket.Highest))))), count}
}

// High returns the largest value in the bucket.
func (b Bucket) High() Nanos { return b.Low + Nanos(bucket.Fine.Width(int64(b.Low))) - 1 }

// A Histogram is the occupied buckets of an HdrHistogram, in rising order. As
// text it is that format's compressed V2 encoding, in base64. Samples above an
// hour are in the bucket of an hour.
type Histogram []Bucket

// Total returns the number of samples.
func (h Histogram) Total() (n int64) {
	for _, b := range h {
		n += b.Count
	}
	return n
}

// bucketsOf reads counts that are in an HdrHistogram's order, starting at the given index.
func bucketsOf(counts []int64, from int) (h Histogram) {
	for i := from; i < len(counts); i++ {
		if counts[i] != 0 {
			h = append(h, Bucket{Nanos(bucket.Fine.Low(i)), counts[i]})
		}
	}
	return h
}

// deflaters are reused, as each is a megabyte.
var deflaters = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}

// wordSize is the part of both cookies that says the counts are varints.
const wordSize = 0x10

// An encodingHeader starts the compressed part of HdrHistogram's V2 encoding.
type encodingHeader struct {
	Cookie, Length, Offset, Digits int32
	Lowest, Highest                int64
	Ratio                          float64
}

// MarshalText implements [encoding.TextMarshaler]. The library's own encoder would
// make a megabyte of garbage for each histogram, in the middle of a run.
func (h Histogram) MarshalText() ([]byte, error) {
	var counts []byte
	next := 0
	for _, b := range h {
		i := bucket.Fine.Index(int64(min(max(b.Low, 0), Nanos(bucket.Highest))))
		if i < next || b.Count < 0 || b.Count >= 1<<55 { // from there on its varints differ from Go's
			return nil, errors.New("histogram: the buckets do not rise, or a count is impossible")
		}
		counts, next = bucket.AppendCount(counts, i-next, b.Count), i+1
	}
	var body bytes.Buffer
	z := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(z)
	z.Reset(&body)
	err := binary.Write(z, binary.BigEndian, encodingHeader{hdr.V2EncodingCookieBase | wordSize, int32(len(counts)), 0, digits, 1, bucket.Highest, 1})
	_, errCounts := z.Write(counts)
	err = errors.Join(err, errCounts, z.Close())
	raw := binary.BigEndian.AppendUint64(nil, uint64(hdr.V2CompressedEncodingCookieBase|wordSize)<<32|uint64(body.Len()))
	return base64.StdEncoding.AppendEncode(nil, append(raw, body.Bytes()...)), err
}

// UnmarshalText implements [encoding.TextUnmarshaler]. The library's own decoder would
// allocate every bucket, and as many as the text asks for: 60 bytes can ask for 49 MB.
func (h *Histogram) UnmarshalText(text []byte) error {
	counts, err := inflateCounts(text)
	if err != nil {
		return fmt.Errorf("histogram: %w", err)
	}
	*h = nil
	return bucket.EachCount(counts, bucket.Fine.Index(bucket.Highest)+1, func(index int, count int64) {
		*h = append(*h, Bucket{Nanos(bucket.Fine.Low(index)), count})
	})
}

// inflaters are reused, as each is 40 kB.
var inflaters sync.Pool

// inflateCounts returns the counts of an encoded histogram, which must have a result's buckets.
func inflateCounts(text []byte) ([]byte, error) {
	const outerHeader = 8 // bytes: a cookie and the compressed length
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) < outerHeader || int32(binary.BigEndian.Uint32(raw)) != hdr.V2CompressedEncodingCookieBase|wordSize {
		return nil, errors.New("not an encoded HdrHistogram")
	}
	compressed := bytes.NewReader(raw[outerHeader:])
	z, reused := inflaters.Get().(io.ReadCloser)
	if reused {
		err = z.(zlib.Resetter).Reset(compressed, nil)
	} else {
		z, err = zlib.NewReader(compressed)
	}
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
	counts, err := io.ReadAll(io.LimitReader(z, int64(bucket.Fine.Index(bucket.Highest)+1)*binary.MaxVarintLen64))
	if err == nil && len(counts) != int(header.Length) {
		err = errors.New("its length is wrong")
	}
	return counts, err
}
