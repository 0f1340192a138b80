package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/takt/takt/ticker/pace"
)

const (
	framePackets   = 20                     // the number of packets in one video frame
	plantedStall   = 10 * time.Millisecond  // how long each injected stall lasts
	stallsInterval = 500 * time.Millisecond // the mean time between two injected stalls
)

var _ = register(suite{
	name:     "frames",
	about:    "the frames of a video that leave a default Pacer as a burst",
	rounds:   1,
	duration: 5 * time.Second,
	tables:   []table{frameTable(idle), frameTable(stalled), frameTable(httpService)},
})

// stalled is a load in which a child process stops this process with SIGSTOP at random times.
var stalled = programLoad{"stopped for 10 ms twice a second", func() error {
	_, err := child(os.Args[0], "stall the parent", time.Hour).start(context.Background())
	return err
}}

var _ = registerRole("stall the parent", func(time.Duration) (figures, error) {
	for parent := os.Getppid(); ; {
		time.Sleep(stallsInterval/2 + rand.N(stallsInterval)) //nolint:gosec // only a phase
		if err := syscall.Kill(parent, syscall.SIGSTOP); err != nil {
			return nil, err
		}
		time.Sleep(plantedStall)
		if err := syscall.Kill(parent, syscall.SIGCONT); err != nil {
			return nil, err
		}
	}
})

func peerWithBurstOf3(perSecond int) (waitFunc, error) {
	return rate.NewLimiter(rate.Limit(perSecond), 3).WaitN, nil
}

func frameTable(load programLoad) table {
	t := table{
		title: load.name,
		note: "A frame is 20 UDP packets. It is a burst if it leaves in under half of the time that its rate gives it. " +
			"A burst is unearned unless waits had ended late by the time that it gains. The peer has a burst of 3, " +
			"and a sender that is behind sends its frames late.",
		columns: []column{{"frames", count}, {"bursts", percent}, {"unearned", percent}, {"behind at the end", nanoseconds}},
	}
	for _, fps := range []int{30, 60, 120} {
		for _, headroom := range []float64{1.2, 2, 3} {
			video := fmt.Sprintf("%d a second, at %g times the mean rate", fps, headroom)
			row := func(name string, limiter limiterMaker) contender {
				measure := func(d time.Duration) (figures, error) { return sendFrames(limiter, fps, headroom, d) }
				return contender{name: video + ", " + name, inChild: load.during(measure)}
			}
			ours := row(plainPacerName, pacerWith(pace.Config{}))
			peer := row(peerName, peerWithBurstOf3)
			t.contenders = append(t.contenders, ours, peer)
			t.targets = append(t.targets, atMost("unearned, "+video, figure(ours.name, "unearned"), 0, percent))
			if load.name == idle.name {
				t.targets = append(t.targets, atMost("bursts beyond the peer's, "+video, excess("bursts", ours.name, peer.name), 0, percent))
			}
		}
	}
	return t
}

// A burstCounter counts the frames that are sent as a burst: in under half of the time that the rate gives them. It uses only the
// times at which each wait began and ended.
type burstCounter struct {
	gap      time.Duration // the time between two packets at the limiter's rate
	lastSent time.Time     // when the latest wait ended
	late     time.Duration // the total lateness of the waits, minus the time that short gaps have since made up

	// bursts counts the frames that were sent as a burst. unearned counts the bursts that saved more time than earlier waits had
	// lost, by over one gap.
	bursts, unearned int
}

// sendFrame sends one frame: for each packet it calls wait and then send. It counts the frame if it was sent as a burst.
func (f *burstCounter) sendFrame(wait waitFunc, send func() error) error {
	began := time.Now()
	lateBefore := f.late
	for range framePackets {
		waitBegan := time.Now()
		if err := wait(context.Background(), 1); err != nil {
			return err
		}
		sent := time.Now()
		stall := min(sent.Sub(waitBegan), sent.Sub(f.lastSent)-f.gap) // negative if the gap was short
		f.late = max(f.late+stall, 0)
		f.lastSent = sent
		if err := send(); err != nil {
			return err
		}
	}
	spaced := (framePackets - 1) * f.gap
	gained := spaced - time.Since(began)
	if gained > spaced/2 {
		f.bursts++
		if gained > lateBefore+f.gap {
			f.unearned++
		}
	}
	return nil
}

// sendFrames sends fps frames a second for d, through a limiter whose rate is headroom times the video's mean packet rate. It returns
// the fractions of frames that were bursts and unearned bursts (see [burstCounter]), and how late the last frame began.
func sendFrames(limiter limiterMaker, fps int, headroom float64, d time.Duration) (figures, error) {
	send, err := udpSink()
	if err != nil {
		return nil, err
	}
	perSecond := int(math.Round(float64(fps*framePackets) * headroom))
	wait, err := limiter(perSecond)
	if err != nil {
		return nil, err
	}
	begin := time.Now()
	counter := burstCounter{gap: time.Second / time.Duration(perSecond), lastSent: begin}
	var frames, behind time.Duration
	for ; time.Since(begin) < d; frames++ {
		behind = time.Since(begin) - frames*time.Second/time.Duration(fps)
		time.Sleep(-behind)
		if err := counter.sendFrame(wait, func() error { return send(packet) }); err != nil {
			return nil, err
		}
	}
	return figures{
		"frames":            float64(frames),
		"bursts":            float64(counter.bursts) / float64(frames),
		"unearned":          float64(counter.unearned) / float64(frames),
		"behind at the end": float64(max(behind, 0)),
	}, nil
}
