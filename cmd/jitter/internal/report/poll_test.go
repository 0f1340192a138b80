package report

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

func savedPoll() *jitter.Result {
	text := testenv.Must(os.ReadFile("../../testdata/results/poll.json"))
	return testenv.Must(jitter.ReadResult(bytes.NewReader(text)))
}

func TestGoldenLiveViewOfAPoll(t *testing.T) {
	r := savedPoll()
	testenv.Golden(t, "live-poll.txt", Frame(r, time.Second)+Heartbeat(r, time.Second)+"\n")
}

func TestShareLeftIsNeverRoundedUp(t *testing.T) {
	for lost, want := range map[jitter.Nanos]string{
		0: "100%", 1_234: "99.99987%", 1_234_567: "99.87%", 485_010_000: "51.4%", 2e9: "0.0%", jitter.Unknown: "-",
	} {
		got := percentLeft(lost, 1e9)
		if got != want {
			t.Errorf("losing %v of a second leaves %s, want %s", lost, got, want)
		}
	}
}

func TestARareInterruptionIsNotShownAsNone(t *testing.T) {
	got := perSecond(1, jitter.Nanos(time.Hour))
	if got != "0.00028" {
		t.Errorf("once an hour is %s a second", got)
	}
}

func TestSMIsAreShownOnlyWhereCounted(t *testing.T) {
	r := savedPoll()
	r.Facts.Guest.Value = false
	for smis, shown := range map[jitter.Count]bool{7: true, jitter.Unknown: false} {
		r.Threads[0].Polling.SMIs = smis
		remark := hardwareRemark(r)
		advice := remedy(r, jitter.Culprit{Cause: jitter.CauseHardware})
		if strings.Contains(remark, "(SMIs): 7") != shown || strings.Contains(advice, "SMIs") != shown {
			t.Errorf("%v SMIs: %s %s", smis, remark, advice)
		}
	}
}

func TestAPollIsToldOfNoHZFullWhereTheTickRuns(t *testing.T) {
	check := func(r *jitter.Result, where string) {
		t.Helper()
		for tickless, want := range map[int]int{0: 1, 1: 0} { // the poll ran on CPU 1
			r.Facts.NoHZFull.Value = []int{tickless}
			got := strings.Join(advice(r, worstSpikes(r), 1), "\n")
			if strings.Count(got, "nohz_full") != want {
				t.Errorf("with the tick %s, and nohz_full=%d: %s", where, tickless, got)
			}
		}
	}
	r := savedPoll()
	check(r, "below the threshold")
	r.Threads[0].Spikes = nil
	for _, name := range []string{"local timer", "TIMER", "SCHED", "RCU", "HRTIMER"} {
		tick := jitter.Culprit{Cause: jitter.CauseInterrupts, Name: name}
		r.Ranking.Culprits = []jitter.Culprit{tick}
		check(r, "first, as "+name)
		r.Ranking.Culprits = []jitter.Culprit{{Cause: jitter.CauseHardware}, tick}
		check(r, "second, as "+name)
	}
}
