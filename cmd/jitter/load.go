package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/takt/takt/cmd/jitter/internal/load"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
)

// startLoad starts the background load of --load, if any, and sets s.runningLoad. died is called whenever a load ends, even after
// it has been told to stop.
func (s *settings) startLoad(ctx context.Context, died func()) (err error) {
	if len(s.loads) > 0 {
		s.runningLoad, err = load.Start(ctx, s.loads, s.loadCPUs, died)
	} else if len(s.loadCPUs) > 0 {
		err = errors.New("--load-cpus needs --load")
	}
	return err
}

// loadNotes returns a note for the result if the load did not run on some of the measured CPUs. It ignores CPUs that the user left
// out of --load-cpus.
func (s *settings) loadNotes(measured rt.CPUSet) []string {
	loaded := s.runningLoad.CPUs()
	unloaded := measured.Without(loaded)
	advice := "; --load-cpus says where to put it"
	if len(s.loadCPUs) > 0 {
		unloaded = machine.Common(unloaded, s.loadCPUs)
		advice = ""
	}
	if len(loaded) == 0 || len(unloaded) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The load ran on CPU %v, and not on the measured CPU %v%s.", loaded, unloaded, advice)}
}
