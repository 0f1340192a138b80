// Package dropin implements jitter cyclictest and jitter oslat, which are drop-in replacements for those programs of rt-tests. It
// runs the measurement that their options describe, and writes the output in their formats.
package dropin
