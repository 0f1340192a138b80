package sweep

import (
	"errors"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A sweep divides its duration among many short runs: several rounds of each [Step]. The time to start and stop a run is its
// overhead, which is large and erratic on a busy machine. So the sweep divides the remaining time again before each run.

const (
	// minCycles is the minimum number of deadlines in one round of a step.
	minCycles = 20
	// minRound is the shortest round of a sweep without limits. It is long enough to include a kernel tick at any HZ.
	minRound = 10 * time.Millisecond
	// minJudgedRound is the shortest round of a sweep with limits, whose results become advice. It is long enough to include several
	// time slices of other tasks, and the default period of a CPU quota.
	minJudgedRound = 100 * time.Millisecond
	// assumedOverhead is the overhead that is assumed for each run, before any has been measured.
	assumedOverhead = 100 * time.Millisecond
)

var errOutOfTime = errors.New("out of time")

// minRoundLength returns the length of the shortest round at rate.
func (s *Sweep) minRoundLength(rate ticker.Rate) time.Duration {
	length := minRound
	if len(s.Config.Limits) > 0 {
		length = minJudgedRound
	}
	return max(length, rate.Offset(minCycles))
}

// parts returns the number of equal parts into which the sweep's duration is divided: 1, or 2 with limits. The first part compares
// the steps, and the second searches for the shortest period.
func (s *Sweep) parts() time.Duration {
	if len(s.Config.Limits) > 0 {
		return 2
	}
	return 1
}

// minDuration returns the shortest duration in which the sweep can run every round of every step. overhead is the time to start
// and stop each run.
func (s *Sweep) minDuration(overhead time.Duration) time.Duration {
	return s.parts() * time.Duration(rounds*len(tunings)) * (s.minRoundLength(s.Config.Rate) + overhead)
}

// roundLength returns how long a run at rate can last, if runsLeft runs must finish by end. The length is never less than
// minRoundLength, so the runs may finish after end.
func (s *Sweep) roundLength(rate ticker.Rate, end rt.Time, runsLeft int) time.Duration {
	typical, worst := s.overhead()
	perRun := (end.Sub(s.Now()) - worst) / time.Duration(runsLeft)
	perRun = perRun * 98 / 100 // 2% is kept back, in case the overhead grows
	return max((perRun - typical).Truncate(time.Millisecond), s.minRoundLength(rate))
}

// overhead looks at the latest runs. It returns worst, their largest overhead, and typical, the mean of the others. It looks back
// only as many runs as there are steps, so a slow start soon stops counting.
func (s *Sweep) overhead() (typical, worst time.Duration) {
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
