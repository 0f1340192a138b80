package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/jitter"
)

// doubts are the reasons why a file may not show its whole run. Each is a sentence for the report's notes. A result with any doubt
// can fail a limit, but cannot pass one.
type doubts []string

// maxDoubts keeps the notes short. One doubt is enough to withhold a pass.
const maxDoubts = 5

func (d *doubts) add(format string, args ...any) {
	if len(*d) < maxDoubts {
		d.merge(doubts{fmt.Sprintf(format, args...)})
	}
}

func (d *doubts) merge(others doubts) {
	for _, doubt := range others {
		if len(*d) < maxDoubts && !slices.Contains(*d, doubt) {
			*d = append(*d, doubt)
		}
	}
}

// quote adds a doubt which says that line was not understood, and quotes it.
func (d *doubts) quote(line string) {
	d.add("This line was not understood, and may bear on the verdict: %.120q.", strings.Join(strings.Fields(line), " "))
}

// applyTo sets the verdict of r, and returns r. If there is any doubt, the run is incomplete and its figures are lower bounds.
func (d doubts) applyTo(r *jitter.Result) *jitter.Result {
	switch {
	case r.Setup.Method == cyclictestMethod || r.Setup.Method == timerlatMethod:
		result.JudgeBy(r, string(r.Setup.Method), "wake")
	case r.Tool == "hwlatdetect":
		result.JudgeBy(r, r.Tool, "hardware")
	}
	if len(d) > 0 {
		r.Notes = slices.Concat(d, r.Notes)
		for i := range r.Threads {
			r.Threads[i].Distribution(r.Setup.Judged()).AtLeast = true
		}
		if r.Ending == jitter.Complete {
			r.Ending = jitter.Doubtful
		}
	}
	result.MarkUncovered(r)
	r.Judge(result.LimitsOf(r)...) // a saved result may have limits
	return r
}
