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
	// keptScenes is for how many of the run's worst spikes a scene is kept.
	keptScenes = 16
	// sceneLead is how long before its deadline a scene begins.
	sceneLead = int64(time.Millisecond)

	// These bound the slices of a scene: those of any one CPU, and those of all but the spike's own.
	trackSlices  = 128
	othersSlices = 512
)

// A shot is a scene, and the spike that it is of.
type shot struct {
	scene     *scene.Scene // the spike has it too
	due, late int64
	cpus      []int // on which its thread was meanwhile
	taken     bool
}

// reserveScene gives a spike an empty scene if it is among the worst, and takes away that of the least.
func (a *Analysis) reserveScene(s *cause.Spike, cpus []int) {
	if len(a.shots) == keptScenes {
		least := a.shots[keptScenes-1]
		if s.Late <= least.late {
			return
		}
		least.scene.Tracks = nil
		a.shots = a.shots[:keptScenes-1]
	}
	s.Scene = new(scene.Scene)
	a.shots = append(a.shots, shot{scene: s.Scene, due: s.Due, late: s.Late, cpus: slices.Clone(cpus)})
	slices.SortStableFunc(a.shots, func(a, b shot) int { return cmp.Compare(b.late, a.late) })
}

// takeScenes fills those that have just been reserved. Each shows its spike's CPUs, and then the rest of those measured.
func (a *Analysis) takeScenes(measured []int) {
	for i := range a.shots {
		s := &a.shots[i]
		if s.taken {
			continue
		}
		s.taken = true
		frame := scene.Frame{
			Span:      trace.Span{From: s.due - sceneLead, To: s.due + s.late},
			Due:       s.due,
			MaxSlices: trackSlices,
			Functions: a.record.Functions,
		}
		for _, cpu := range s.cpus {
			s.scene.Tracks = append(s.scene.Tracks, a.track(cpu, frame))
		}
		others := rt.CPUSet(measured).Without(s.cpus)
		for _, cpu := range others {
			frame.MaxSlices = max(min(trackSlices, othersSlices/len(others)), 1)
			frame.Functions = nil // only its own CPU's stacks are kept
			s.scene.Tracks = append(s.scene.Tracks, a.track(cpu, frame))
		}
	}
}

func (a *Analysis) track(cpu int, f scene.Frame) result.Track {
	events, since := a.record.ReadTasks(a.record.Index(cpu), f.Span)
	return scene.NewTrack(cpu, events, since, f)
}
