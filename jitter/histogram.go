package jitter

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// Every histogram has three significant digits from 1 ns to an hour: values are
// exact below 2^exactBits, and each doubling above has half that many buckets.
const (
	highest   = Nanos(time.Hour)
	digits    = 3
	exactBits = 11
)

func newHDR() *hdr.Histogram { return hdr.New(1, int64(highest), digits) }

// bucketShift returns the log2 of the width of the bucket that holds v.
func bucketShift(v int64) int { return max(bits.Len64(uint64(v))-exactBits, 0) }

func bucketIndex(v int64) int { return bucketShift(v)<<(exactBits-1) + int(v>>bucketShift(v)) }

// A Bucket counts the samples from Low to High.
type Bucket struct {
	Low   Nanos
	Count int64
}

// BucketOf returns the bucket that holds v, with that count.
func BucketOf(v Nanos, count int64) Bucket {
	v = min(v, highest)
	return Bucket{v >> bucketShift(int64(v)) << bucketShift(int64(v)), count}
}

// High returns the largest value in the bucket.
func (b Bucket) High() Nanos { return b.Low + 1<<bucketShift(int64(b.Low)) - 1 }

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
			shift := max(i>>(exactBits-1)-1, 0)
			h = append(h, Bucket{Nanos(i-shift<<(exactBits-1)) << shift, counts[i]})
		}
	}
	return h
}

func (h Histogram) addTo(to *hdr.Histogram) error {
	for _, b := range h {
		if err := to.RecordValues(int64(min(b.Low, highest)), b.Count); err != nil {
			return fmt.Errorf("histogram: %w", err)
		}
	}
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (h Histogram) MarshalText() ([]byte, error) {
	to := newHDR()
	if err := h.addTo(to); err != nil {
		return nil, err
	}
	return to.Encode(hdr.V2CompressedEncodingCookieBase)
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Histogram) UnmarshalText(text []byte) error {
	if err := checkGeometry(text); err != nil {
		return fmt.Errorf("histogram: %w", err)
	}
	from, err := hdr.Decode(text)
	if err != nil {
		return fmt.Errorf("histogram: %w", err)
	}
	*h = bucketsOf(from.Export().Counts, 0)
	return nil
}

// checkGeometry reads the header alone. Decode allocates what the header says,
// and 60 bytes can ask for 49 MB.
func checkGeometry(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) < 8 {
		return errors.New("not an encoded HdrHistogram")
	}
	var header struct {
		Cookie, Length, Offset, Digits int32
		Lowest, Highest                int64
	}
	inflated, err := zlib.NewReader(bytes.NewReader(raw[8:]))
	if err == nil {
		err = binary.Read(inflated, binary.BigEndian, &header)
	}
	if err == nil && (header.Digits != digits || header.Lowest != 1 || header.Highest != int64(highest)) {
		err = fmt.Errorf("it has %d digits from %d to %d, where a result has %d from 1 ns to 1 h", header.Digits, header.Lowest, header.Highest, digits)
	}
	return err
}
