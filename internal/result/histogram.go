package result

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/takt/takt/internal/bucket"
	"github.com/takt/takt/internal/hdr"
)

// A Bucket counts the samples from Low to High.
type Bucket struct {
	Low   Nanos
	Count int64
}

// bucketOf returns the bucket that holds v, with its Count set to count.
func bucketOf(v Nanos, count int64) Bucket {
	return Bucket{Nanos(bucket.FineFloor(int64(v))), count}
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

// Plus returns the sum of h and the others. It may share memory with them.
func (h Histogram) Plus(others ...Histogram) Histogram {
	if len(others) == 0 {
		return h
	}
	// Summing each half recursively takes far fewer steps than adding the histograms one by one to a growing sum.
	half := len(others) / 2
	return h.Plus(others[:half]...).plus(others[half].Plus(others[half+1:]...), 1)
}

// HistogramSince returns the samples that are in now but not in before, an earlier state of the same histogram.
func HistogramSince(now, before Histogram) Histogram { return now.plus(before, -1) }

// plus returns h + times*other, bucket by bucket.
func (h Histogram) plus(other Histogram, times int64) Histogram {
	// Most buckets are in both, so the sum is seldom a quarter longer than the longer one.
	sum := slices.Grow(Histogram(nil), max(len(h), len(other))*5/4)
	for _, b := range other {
		for len(h) > 0 && h[0].Low < b.Low {
			sum = append(sum, h[0])
			h = h[1:]
		}
		b.Count *= times
		if len(h) > 0 && h[0].Low == b.Low {
			b.Count += h[0].Count
			h = h[1:]
		}
		if b.Count != 0 {
			sum = append(sum, b)
		}
	}
	return append(sum, h...)
}

// MarshalText implements [encoding.TextMarshaler].
func (h Histogram) MarshalText() ([]byte, error) {
	const unencodableCount = 1 << 55 // from here on, HdrHistogram's varints differ from those of encoding/binary
	var packed []byte
	next := 0
	for _, b := range h {
		index := bucket.Fine.Index(min(max(int64(b.Low), 0), bucket.Highest))
		if index < next || b.Count < 0 || b.Count >= unencodableCount {
			return nil, errors.New("histogram: the buckets do not rise, or a count is impossible")
		}
		packed = bucket.AppendCount(packed, index-next, b.Count)
		next = index + 1
	}
	return hdr.Encode(packed)
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Histogram) UnmarshalText(text []byte) error {
	buckets := bucket.Fine.Index(bucket.Highest) + 1
	decoded, err := hdr.Decode(text, buckets*binary.MaxVarintLen64)
	if err == nil {
		err = decoded.CheckFine()
	}
	if err != nil {
		return fmt.Errorf("histogram: %w", err)
	}
	*h = nil
	return decoded.Each(bucket.Highest, func(low, _, count int64) { *h = append(*h, Bucket{Nanos(low), count}) })
}
