package sweep

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

// changeThread lets change edit the simulated machine's thread after each run.
func changeThread(change func(jitter.Config, *jitter.Thread)) func(*Sweep) {
	return func(s *Sweep) {
		measure := s.Measure
		s.Measure = func(ctx context.Context, c jitter.Config) (*jitter.Result, error) {
			r, err := measure(ctx, c)
			if err == nil {
				change(c, &r.Threads[0])
			}
			return r, err
		}
	}
}

// printed returns the report's text, with single spaces between its words.
func printed(t *testing.T, r *Report) string {
	var text strings.Builder
	testenv.Check(t, r.Text(&text))
	return strings.Join(strings.Fields(text.String()), " ")
}

func TestRoundsThatDisagreeAreMarginal(t *testing.T) {
	for bad := range rounds {
		runs := 0
		r := runFake(t, true, "max=20us", changeThread(func(c jitter.Config, thread *jitter.Thread) {
			if c.Rate.Per == 20*time.Microsecond {
				if runs%rounds == bad {
					thread.Latency.Max = 21e3
				}
				runs++
			}
		}))
		text := printed(t, r)
		if r.Shortest.Period != "50µs" || !strings.Contains(text, "20µs marginal 2 of 3") {
			t.Errorf("with round %d bad: %s", bad, text)
		}
		r.Invalidate()
		text = printed(t, r)
		if strings.Contains(text, "3 of 3") || r.Confirm+r.Go+r.ShortestConfirm+r.ShortestGo != "" {
			t.Errorf("invalidated: %s", text)
		}
	}
}

func TestOnlyMissesFromRestsBlameThePeriod(t *testing.T) {
	for rests, want := range map[jitter.Count]bool{0: false, 1: false, 100: true} {
		r := runFake(t, true, "max=20us", changeThread(func(c jitter.Config, thread *jitter.Thread) {
			if c.Spin != 0 && thread.Missed > 0 {
				thread.Missed = 10_000
				thread.Rests = rests
			}
		}))
		text := printed(t, r)
		if strings.Contains(text, "10µs fail 0 of 3 the period is too short for this machine") != want {
			t.Errorf("%d rests: %s", rests, text)
		}
	}
}

func TestConfirmHasTheLoadAndEveryLimit(t *testing.T) {
	r := runFake(t, true, "max=20us", func(s *Sweep) {
		s.Loads = []string{"disk", "make -j4; sleep 1"}
		s.LoadCPUs = rt.CPUSet{0}
		s.Config.Limits = append(s.Config.Limits, testenv.Must(jitter.ParseLimit("duration=12h")))
	})
	const rest = " --load disk --load 'make -j4; sleep 1' --load-cpus 0" +
		" --limit max=20us --limit missed=1% --limit duration=12h --duration 12h"
	if r.Confirm != "jitter "+r.Flags+rest || r.ShortestConfirm != "jitter "+r.ShortestFlags+rest {
		t.Errorf("got %q and %q", r.Confirm, r.ShortestConfirm)
	}
}

func TestAShellReadsBackWhatWasQuoted(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("this test needs bash")
	}
	for _, word := range []string{"max=20µs", `echo "$HOME" 'a' *`, "echo 'a\\b'\n\techo $HOME"} {
		got, err := exec.CommandContext(t.Context(), "bash", "-c", "printf %s "+quote(word)).Output()
		if err != nil || string(got) != word {
			t.Errorf("%q came back as %q, %v", word, got, err)
		}
	}
}
