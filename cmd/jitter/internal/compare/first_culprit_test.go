package compare

import (
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/synthetic"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

const awkwardName = "\"a\n<script>]]>\x1b\xff"

// rankedFleet has a machine for each kind of ranking.
func rankedFleet() *Comparison {
	ranking := func(name string) *jitter.Ranking {
		first := jitter.Culprit{Cause: jitter.CausePreempted, Name: name, Spikes: 2, Worst: 200e3, Lost: 350e3}
		return &jitter.Ranking{Threshold: 100e3, Culprits: []jitter.Culprit{first, {Cause: jitter.CauseUnknown}}}
	}
	var runs []*Run
	for _, ranked := range []*jitter.Ranking{ranking(awkwardName), {Threshold: 1e6, Wider: ranking("")}, {Threshold: 50e3}, nil} {
		r := synthetic.Result(1, 1, time.Minute, 5000)
		r.Ranking = ranked
		runs = append(runs, Summarise("m", r, nil))
	}
	return Compare(runs, Options{Fleet: true})
}

func TestAFleetShowsEachFirstCulprit(t *testing.T) {
	want := [][]string{
		{"m", "preempted: " + awkwardName, "2", "100µs", "200µs", "350µs"},
		{"m", "(preempted)", "2", "100µs", "200µs", "350µs"},
		{"m", "-", "0", "50µs", "-", "-"},
		{"m", "not on record", "-", "-", "-", "-"},
	}
	got := rankedFleet().culpritTable().Rows[1:]
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("%q", got)
	}
}

func TestAFirstCulpritStaysText(t *testing.T) {
	c := rankedFleet()
	written := func(to func(io.Writer) error) string {
		var b strings.Builder
		testenv.Check(t, to(&b))
		return b.String()
	}
	text := written(c.Text)
	if !strings.Contains(text, `"a\n<script>]]>\x1b`+"\uFFFD") {
		t.Error(text)
	}
	if !strings.Contains(written(c.HTML), `&#34;a\n&lt;script&gt;]]&gt;\x1b`+"\uFFFD") {
		t.Error("the page lets the name through, or loses it")
	}
	var document struct {
		Runs []struct {
			First jitter.Culprit `json:"first_culprit"`
		}
	}
	testenv.Check(t, json.Unmarshal([]byte(written(c.JSON)), &document))
	name := document.Runs[0].First.Name
	if name != strings.ToValidUTF8(awkwardName, "\uFFFD") {
		t.Errorf("the JSON has %q", name)
	}
}

func TestATraceInADirectoryIsNoRun(t *testing.T) {
	dir := testenv.Tree(t, map[string]string{"a.json": `{"traceEvents":[]}`, "a.trace.json": `{"format":1}`})
	got := Files(testenv.Must(List([]string{dir})))
	if !slices.Equal(got, []string{filepath.Join(dir, "a.trace.json")}) {
		t.Errorf("%q", got)
	}
}
