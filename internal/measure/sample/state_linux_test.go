//go:build !race

package sample

import (
	"testing"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/testing/worldstop"
	"github.com/takt/takt/internal/wait"
)

func TestSamplerGoesOnWhileTheWorldIsStopped(t *testing.T) {
	for _, spin := range []int64{0, wait.SpinAuto} {
		s, done := startSampler(grid.Grid{N: 1000, Per: 1e9}, spin)
		s.Start(nosplit.Now(), grid.Never)
		worldstop.ExpectProgress(t, &s.Ring.head)
		s.Stop()
		<-done
	}
}
