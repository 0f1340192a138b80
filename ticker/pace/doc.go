// Package pace sends events or bytes at an exact rate, evenly spaced.
//
//   - A [Pacer] makes goroutines wait their turn. It needs no privilege, and is as
//     punctual as the goroutine that calls it. With a Burst, it is a token bucket.
//   - [Allow] and [Wait] count at several pacers, or at none.
//   - A [Load] gives the turns of a load test: even or Poisson, in stages, each with its due time.
//   - [NewWriter], [NewPieceWriter] and [NewReader] put a stream through a Pacer.
//   - A [Queue] takes messages ahead of their time, and writes them from a thread
//     that Go's garbage collector does not stop.
//
// A rate is a [ticker.Rate], of whatever the caller counts: bytes, packets or requests.
package pace
