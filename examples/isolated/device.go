package main

import (
	"log"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/isolate"
)

// A command is the set point that the service sends to the device.
type command struct{ Position float64 }

// A sample is the position that the device reports to the service in each tick.
type sample struct {
	Index    int64 // the number of the tick
	Position float64
}

// device is a simulated servo. Every 100 µs it moves a step towards its set point, and reports where it is.
var device = isolate.Define("servo", func(c *isolate.Child[command, sample]) error {
	const gain = 0.01     // the fraction of the remaining distance that each step covers: a time constant of 10 ms
	home, _ := c.Latest() // the initial command, which the service passed to StartWith
	position := home.Position
	c.Defer(func() error { // this runs even if the service is killed
		log.Printf("The servo has stopped at %.2f.", position)
		return nil
	})
	step := func(t ticker.Tick) error {
		target, _ := c.Latest()
		position = (1-gain)*position + gain*target.Position
		c.Send(sample{t.Index, position})
		return nil
	}
	_, err := c.Loop.Add(ticker.Task{Rate: ticker.PerSecond(10_000), Do: c.Wrap("servo", step)})
	return err
})
