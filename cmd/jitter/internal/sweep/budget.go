package sweep

import (
	"errors"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A sweep shares its duration among many short runs. Starting and stopping a run is overhead, which on
// a busy machine is large and erratic. So the time that is left is shared out again as the sweep goes on.

const (
	// minCycles is the fewest deadlines in a round, which is one short run of one step.
	minCycles = 20
	// minRound is the shortest round of a sweep without limits. It is long enough to include a kernel tick at any HZ.
	minRound = 10 * time.Millisecond
	// minJudgedRound is the shortest round of a sweep with limits, whose results become advice. It is long enough to include several
	// time slices of other tasks, and the default period of a CPU quota.
	minJudgedRound = 100 * time.Millisecond
	// assumedOverhead is the overhead of a run until one has been measured.
	assumedOverhead = 100 * time.Millisecond
)

var errOutOfTime = errors.New("out of time")

// minLength returns the length of the shortest round at rate.
func (s *Sweep) minLength(rate ticker.Rate) time.Duration {
	length := minRound
	if len(s.Config.Limits) > 0 {
		length = minJudgedRound
	}
	return max(length, rate.Offset(minCycles))
}

// parts returns the number of equal parts of the sweep's duration. The first
// compares the steps. With limits, a second searches for the shortest period.
func (s *Sweep) parts() time.Duration {
	if len(s.Config.Limits) > 0 {
		return 2
	}
	return 1
}

// minDuration returns the shortest duration in which the sweep can run every round of every step. overhead is the time to start
// and stop each run.
func (s *Sweep) minDuration(overhead time.Duration) time.Duration {
	return s.parts() * time.Duration(rounds*len(tunings)) * (s.minLength(s.Config.Rate) + overhead)
}

// roundLength returns how long a run at rate can last, if runsLeft runs are to be over by end.
// The length is never less than minLength, so the runs may pass end.
func (s *Sweep) roundLength(rate ticker.Rate, end rt.Time, runsLeft int) time.Duration {
	usual, worst := s.overhead()
	share := (end.Sub(s.Now()) - worst) / time.Duration(runsLeft)
	share = share * 98 / 100 // 2% is kept back, in case the overhead grows
	return max((share - usual).Truncate(time.Millisecond), s.minLength(rate))
}

// overhead returns the worst overhead of the latest runs, and as usual the mean without that worst one. It looks back only as many
// runs as there are steps, so a slow start is soon forgotten.
func (s *Sweep) overhead() (usual, worst time.Duration) {
	latest := s.overheads[max(len(s.overheads)-len(tunings), 0):]
	var sum time.Duration
	for _, d := range latest {
		sum += d
		worst = max(worst, d)
	}
	return (sum - worst) / time.Duration(max(len(latest)-1, 1)), worst
}

// meanOverhead returns the mean overhead of all runs so far.
func (s *Sweep) meanOverhead() time.Duration {
	var sum time.Duration
	for _, d := range s.overheads {
		sum += d
	}
	return sum / time.Duration(max(len(s.overheads), 1))
}

func ceilSeconds(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }
