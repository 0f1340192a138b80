package main

import (
	"context"
	"errors"
	"time"
)

// stress is the standard background load, as arguments of stress-ng.
var stress = []string{"--cpu", "2", "--switch", "1"}

const stressTitle = "under `stress-ng --cpu 2 --switch 1`"

var needStress = needProgram("stress-ng", "stress-ng")

// startLoad runs stress-ng until stop, which fails if the load ended sooner.
func startLoad(ctx context.Context, l *benchEnv, args []string) (stop func() error, err error) {
	ctx, cancel := context.WithCancel(ctx)
	p, err := command{
		path:    "stress-ng",
		args:    append([]string{"--temp-path", l.dir}, args...),
		timeout: 24 * time.Hour, // as stress-ng's own default
	}.start(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	time.Sleep(300 * time.Millisecond) // for the workers to start and spread out
	return func() (err error) {
		select {
		case <-p.done:
			err = errors.Join(errors.New("the load ended early"), p.err)
		default:
		}
		cancel()
		<-p.done
		return err
	}, nil
}
