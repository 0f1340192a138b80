// Package pace sends events or bytes at an exact rate, evenly spaced.
//
//   - A [Pacer] makes goroutines wait their turn. It needs no privilege, and is as
//     punctual as the goroutine that calls it.
//   - A [Load] gives the turns of a load test: even, Poisson or ramped, each with its due time.
//   - [NewWriter], [NewPieceWriter] and [NewReader] put a stream through a Pacer.
//   - A [Queue] takes messages ahead of their time, and writes them from a thread
//     that Go's garbage collector does not stop.
//
// A rate is a [ticker.Rate], of whatever the caller counts: bytes, packets or requests.
package pace
