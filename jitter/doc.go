// Package jitter measures how late a machine, or a program's own callback, meets
// its deadlines.
//
// [Measure] runs one sampling thread per CPU and returns a [Result], which is
// also the JSON that the jitter command writes. A [Limit] turns the result into a verdict.
// A [Recorder] makes a result of your own callbacks, and [ReadResult] loads a saved one.
//
// Every deadline is accounted for. A deadline that passes unserved is counted as missed,
// and enters the latency distribution with the time until work next started, so a
// long stall counts once for each deadline during the stall.
package jitter
