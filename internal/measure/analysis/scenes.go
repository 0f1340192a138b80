package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/scene"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
)

const (
	// maxScenes is how many of the run's worst spikes keep a scene.
	maxScenes = 16
	// sceneLead is how long before its spike's deadline a scene begins, in ns.
	sceneLead = int64(time.Millisecond)

	// maxTrackSlices bounds a scene's slices on any one CPU. maxOtherSlices bounds the total on the CPUs other than the spike's own.
	maxTrackSlices = 128
	maxOtherSlices = 512
)

// A spikeScene is a [scene.Scene] (what the CPUs did around a spike, for a trace viewer), with the deadline and the latency of its
// spike.
type spikeScene struct {
	scene     *scene.Scene // shared with the spike's Scene field
	due, late int64
	cpus      []int // the CPUs that the thread was on during the spike
	filled    bool  // fillScenes has added the tracks
}

// reserveScene gives s an empty scene if s is among the worst spikes. To make room, it empties the scene of the smallest spike.
func (a *Analysis) reserveScene(s *cause.Spike, cpus []int) {
	if len(a.scenes) == maxScenes {
		smallest := a.scenes[maxScenes-1]
		if s.Length <= smallest.late {
			return
		}
		smallest.scene.Tracks = nil
		a.scenes = a.scenes[:maxScenes-1]
	}
	s.Scene = new(scene.Scene)
	a.scenes = append(a.scenes, spikeScene{scene: s.Scene, due: s.Due, late: s.Length, cpus: slices.Clone(cpus)})
	slices.SortStableFunc(a.scenes, func(a, b spikeScene) int { return cmp.Compare(b.late, a.late) })
}

// fillScenes fills the newly reserved scenes from the trace. Each scene gets a track for each of its spike's CPUs, and then for each
// other CPU in measured.
func (a *Analysis) fillScenes(measured []int) {
	for i := range a.scenes {
		s := &a.scenes[i]
		if s.filled {
			continue
		}
		s.filled = true
		frame := scene.Frame{
			Span:      trace.Span{From: s.due - sceneLead, To: s.due + s.late},
			Due:       s.due,
			MaxSlices: maxTrackSlices,
			Functions: a.recorder.Functions,
		}
		for _, cpu := range s.cpus {
			s.scene.Tracks = append(s.scene.Tracks, a.newTrack(cpu, frame))
		}
		others := rt.CPUSet(measured).Without(s.cpus)
		for _, cpu := range others {
			frame.MaxSlices = max(min(maxTrackSlices, maxOtherSlices/len(others)), 1)
			frame.Functions = nil // stacks are kept only for the spike's own CPUs
			s.scene.Tracks = append(s.scene.Tracks, a.newTrack(cpu, frame))
		}
	}
}

func (a *Analysis) newTrack(cpu int, f scene.Frame) result.Track {
	events, since := a.recorder.ReadWithContext(a.recorder.CPUIndex(cpu), f.Span)
	return scene.NewTrack(cpu, events, since, f)
}
