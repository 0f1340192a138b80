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
