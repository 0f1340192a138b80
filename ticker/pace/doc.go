// Package pace sends events or bytes at an exact rate, evenly spaced.
//
//   - A [Pacer] blocks each caller until its turn. It needs no privilege, and is as
//     punctual as the goroutine that calls it. With a Burst, it is a token bucket.
//   - [Allow] and [Wait] apply several pacers to one call, which is counted at all of them or at none.
//   - A [Load] schedules the requests of a load test: evenly or as Poisson arrivals, in stages, each with its due time.
//   - [NewWriter], [NewPieceWriter] and [NewReader] limit a byte stream to a Pacer's rate.
//     [NewConn] and [NewListener] do the same for network connections.
//   - A [Queue] accepts messages before they are due, and writes each at its due time from a thread
//     that Go's garbage collector does not stop.
//
// A rate is a [ticker.Rate], in whatever unit the caller counts: bytes, packets or requests.
// A count, such as the n of [Pacer.Wait], is in that unit.
package pace
