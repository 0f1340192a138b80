package analysis

import (
	"testing"

	"github.com/takt/takt/internal/measure/cause"
)

func TestLatestSpikesAreTheLatestAndKeepTheirParts(t *testing.T) {
	var latest latestSpikes
	parts := make([]cause.Part, 1) // reused, as the replay's are
	for at := range int64(10) {
		parts[0].Length = 100 - at
		latest.add(&cause.Spike{At: at, Length: 100 - at, Parts: parts})
	}
	got := latest.spikes()
	if len(got) != maxLatest {
		t.Fatalf("%+v", got)
	}
	for i, s := range got {
		if s.At != int64(10-maxLatest+i) || s.Parts[0].Length != s.Length {
			t.Errorf("spike %d is %+v", i, s)
		}
	}
}
