package hdr

import (
	"errors"
	"slices"
	"testing"

	library "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/takt/takt/internal/bucket"
	"github.com/takt/takt/internal/testing/testenv"
)

// An occupiedBucket is a bucket with a count.
type occupiedBucket struct{ low, high, count int64 }

func bucketsOf(t *testing.T, d Decoded) (all []occupiedBucket) {
	testenv.Check(t, d.Each(bucket.Highest, func(low, high, count int64) { all = append(all, occupiedBucket{low, high, count}) }))
	return all
}

func libraryBuckets(h *library.Histogram) (all []occupiedBucket) {
	for _, bar := range h.Distribution() {
		if bar.Count > 0 {
			all = append(all, occupiedBucket{bar.From, bar.To, bar.Count})
		}
	}
	return all
}

func TestTheLibraryReadsWhatIsEncoded(t *testing.T) {
	text := testenv.Must(Encode(bucket.AppendCount(bucket.AppendCount(nil, 5, 2), bucket.Fine.Index(1_000_000)-6, 3)))
	want := []occupiedBucket{{5, 5, 2}, {999_936, 1_000_447, 3}}
	theirs := libraryBuckets(testenv.Must(library.Decode(text)))
	ours := bucketsOf(t, testenv.Must(Decode(text, 100)))
	if !slices.Equal(theirs, want) || !slices.Equal(ours, want) {
		t.Errorf("the library reads %v, and Decode %v; want %v", theirs, ours, want)
	}
}

func TestEachOfTheLibrarysLayoutsIsDecoded(t *testing.T) {
	for digits := 1; digits <= 4; digits++ {
		for _, lowest := range []int64{1, 1000} {
			h := library.New(lowest, bucket.Highest, digits)
			for _, v := range []int64{1500, 77_777, 77_777, 3e9} {
				testenv.Check(t, h.RecordValue(v))
			}
			d := testenv.Must(Decode(testenv.Must(h.Encode(library.V2CompressedEncodingCookieBase)), 1000))
			got, want := bucketsOf(t, d), libraryBuckets(h)
			if !slices.Equal(got, want) || (d.CheckFine() == nil) != (digits == 3 && lowest == 1) {
				t.Errorf("%d digits from %d: %v, want %v; as a fine one: %v", digits, lowest, got, want, d.CheckFine())
			}
		}
	}
}

func TestDamagedTextIsRefused(t *testing.T) {
	packed := bucket.AppendCount(nil, 5, 2)
	text := testenv.Must(Encode(packed))
	for n := range len(text) {
		if _, err := Decode(text[:n], 100); err == nil || errors.Is(err, ErrOtherEncoding) {
			t.Errorf("its first %d bytes gave %v", n, err)
		}
	}
	if _, err := Decode(text, len(packed)-1); err == nil {
		t.Error("counts over the limit were accepted")
	}
	if _, err := Decode(append([]byte("AAAA"), text[4:]...), 100); !errors.Is(err, ErrOtherEncoding) {
		t.Errorf("another cookie gave %v", err)
	}
}
