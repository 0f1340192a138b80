package importer

import (
	"fmt"
	"math"
	"strconv"

	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/jitter"
)

const unknown = jitter.Unknown

// unmeasured is a distribution in which every figure is unknown.
var unmeasured = result.UnknownDistribution(unknown)

// unknownEndingNote is the note for a file that does not show how its run ended.
const unknownEndingNote = "The file does not show whether the run was interrupted: check the cycles."

// roundedDownNote is the note for a tool that rounds down to whole microseconds.
const roundedDownNote = "It rounds down to whole microseconds, so each figure may be up to 1µs too low."

// newResult returns a result of tool and method that has no threads yet. Its ending is Complete, and its times are unknown.
func newResult(tool string, method jitter.Method) *jitter.Result {
	sampling := jitter.Sampling{Deadlines: jitter.DeadlinesPeriodic}
	if method == jitter.Poll {
		sampling = jitter.Sampling{Deadlines: jitter.DeadlinesNone, Gaps: true}
	}
	return &jitter.Result{
		Format:   jitter.Format,
		Ending:   jitter.Complete,
		Duration: unknown,
		CPUTime:  unknown,
		Tool:     tool,
		Asked:    jitter.Settings{},
		Obtained: jitter.Settings{"method": string(method)},
		Setup:    jitter.Setup{Method: method},
		Sampling: sampling,
	}
}

// newThread returns a thread of which only the number of cycles is known.
func newThread(name string, cycles jitter.Count) jitter.Thread {
	t := result.NewThread(name)
	t.Cycles = cycles
	t.Spikes = []jitter.Spike{}
	return t
}

// newThreadOn is newThread for a thread that is known by its CPU.
func newThreadOn(cpu int64, cycles jitter.Count) jitter.Thread {
	t := newThread(fmt.Sprint("cpu", cpu), cycles)
	t.CPU = jitter.Count(cpu)
	return t
}

// setPercentiles sets the usual percentiles of d from its histogram. Wide buckets can make the histogram imply a mean above
// d.Mean. If they do, setPercentiles sets d.Mean to unknown.
func setPercentiles(d *jitter.Distribution) {
	result.SetPercentiles(d)
	var sum float64
	for _, b := range d.Histogram {
		sum += float64(b.Low) * float64(b.Count)
	}
	const bucketError = 1e-3 // the relative error of buckets with three significant digits
	if (float64(d.Mean)+float64(d.Unit))*float64(d.Count) < sum*(1-bucketError) {
		d.Mean = unknown
	}
}

// maxLatency bounds a latency in either unit, so that converting it to nanoseconds cannot overflow.
const maxLatency = 1 << 45

// A numberParser parses the numbers in a file, and keeps the first error. Its methods return 0 for text that is not a number from 0
// to maxLatency.
type numberParser struct{ err error }

func (f *numberParser) integer(text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n > maxLatency {
		f.fail(text)
		return 0
	}
	return n
}

func (f *numberParser) decimal(text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || n < 0 || n > maxLatency {
		f.fail(text)
		return 0
	}
	return n
}

func (f *numberParser) fail(text string) {
	if f.err == nil {
		f.err = fmt.Errorf("the figure %.20q is damaged", text)
	}
}

// seconds converts s seconds to nanoseconds. It returns unknown if s is negative, or longer than any run can be.
func seconds(s float64) jitter.Nanos {
	const maxSeconds = 2 * 365 * 24 * 3600
	if s < 0 || s > maxSeconds {
		return unknown
	}
	return jitter.Nanos(math.Round(s * 1e9))
}

// fallsBehind reports whether a thread has missed more of the run than a late start explains. covered is the time that the
// thread's cycles account for, and length is the run's duration. Both are in seconds.
func fallsBehind(covered, length float64) bool {
	const minShare, lateStart = 0.99, 1
	return covered < length*minShare-lateStart
}
