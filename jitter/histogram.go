package jitter

import "github.com/takt/takt/internal/bucket"

// A Bucket counts the samples from Low to High.
type Bucket struct {
	Low   Nanos
	Count int64
}

// bucketOf returns the bucket that holds v, with that count.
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

// plus returns h with other's counts added so many times: -1 takes them away.
func (h Histogram) plus(other Histogram, times int64) (sum Histogram) {
	for len(h) > 0 || len(other) > 0 {
		var b Bucket
		takeOwn := len(other) == 0 || (len(h) > 0 && h[0].Low <= other[0].Low)
		takeOther := len(h) == 0 || (len(other) > 0 && other[0].Low <= h[0].Low)
		if takeOwn {
			b = h[0]
			h = h[1:]
		}
		if takeOther {
			b = Bucket{Low: other[0].Low, Count: b.Count + times*other[0].Count}
			other = other[1:]
		}
		if b.Count != 0 {
			sum = append(sum, b)
		}
	}
	return sum
}
