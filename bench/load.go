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

// startLoad starts stress-ng with args, and returns a function that stops it. stop returns an error if stress-ng had already exited.
func startLoad(ctx context.Context, env *benchEnv, args []string) (stop func() error, err error) {
	ctx, cancel := context.WithCancel(ctx)
	p, err := command{
		path:    "stress-ng",
		args:    append([]string{"--temp-path", env.dir}, args...),
		timeout: 24 * time.Hour, // the same as stress-ng's default
	}.start(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	time.Sleep(300 * time.Millisecond) // let the workers start and spread over the CPUs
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
