package bucket

import (
	"encoding/binary"
	"errors"
)

// AppendCount appends the count of one bucket to packed. empty is the number of empty buckets just before that bucket.
//
// Packed counts are zigzag varints, as in HdrHistogram's V2 encoding. A positive
// number is the count of the next bucket, and a negative one skips that many buckets.
func AppendCount(packed []byte, empty int, count int64) []byte {
	if empty > 0 {
		packed = binary.AppendVarint(packed, int64(-empty))
	}
	return binary.AppendVarint(packed, count)
}

// EachCount reads what [AppendCount] wrote into packed, and calls visit for each occupied bucket.
// buckets is the number of buckets that the histogram has.
func EachCount(packed []byte, buckets int, visit func(index int, count int64)) error {
	var index, total int64
	for len(packed) > 0 {
		n, size := binary.Varint(packed)
		total += max(n, 0)
		if size <= 0 || n < -int64(buckets) || index >= int64(buckets) || total < 0 {
			return errors.New("a histogram's counts are damaged")
		}
		packed = packed[size:]
		if n > 0 {
			visit(int(index), n)
		}
		index += max(-n, 1)
	}
	return nil
}
