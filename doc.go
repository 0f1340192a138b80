// Package takt is the root of a module for running work at precise times, and
// for measuring how well a machine keeps them. It has no code of its own.
//
// Package ticker runs callbacks on a schedule, ticker/pace sends at a rate, jitter
// measures, and rt sets up threads. docs/code.md is a map of the rest.
package takt
