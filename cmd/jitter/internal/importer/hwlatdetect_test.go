package importer_test

import (
	"reflect"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
)

func TestHwlatdetectOfEachVersionAndOption(t *testing.T) {
	const name, first, second = "hwlat-mtbf.txt", "1790000010.000000100", "1790000050.000000100"
	want := testenv.Must(load(t, samples()[name]))
	for kind, text := range map[string]string{
		"no MTBF":        editedSample(name, "MTBF: 80.000 seconds\n", ""),
		"delta":          editedSample(name, first, first+", delta:nan", second, second+", delta:40.000000"),
		"clock set back": editedSample(name, "80.000", "-80.000", second, second+", delta:-40.000000"),
		"count":          editedSample(name, "cpu:1", "cpu:1, count:3", "cpu:3", "cpu:3, count:1", "threshold: 2", "threshold: 4"),
		"--time-format":  editedSample(name, first, "14:13:30.000000100, delta:nan", second, "Mon, 21 Sep 2026 14:14:10, delta:40.000000"),
		"--debug": editedSample(name, "test finished",
			"enabling detector module (threshold: 10)\nretrying enable of detector module (1)\ndetector module enabled (threshold: 10)\n"+
				"retrying disable of detector module(1)\ndetector module disabled\ntest finished"),
	} {
		if got, err := load(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v, %+v", kind, err, got)
		}
	}
}

func TestHwlatdetectTimestampHidesNoSample(t *testing.T) {
	wantIncomplete(t, editedSample("hwlat-mtbf.txt", "inner:12", "inner:900", "cpu:1\n", "cpu:1"), "inner:900")
	wantIncomplete(t, editedSample("hwlat-mtbf.txt", "1790000010.000000100, inner:12", "14:13:30, delta:nan, inner:900"), "900µs")
}
