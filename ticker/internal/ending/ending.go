// Package ending lets package isolate learn that a task has ended, without a public name in package ticker.
package ending

// A Listener listens to one task at a time.
type Listener struct {
	// Ended is called once, on the loop's thread, when the loop drops a task that was removed, or makes
	// a single call that is not Reset. It is not called when the loop itself ends.
	Ended func()
	Next  *Listener // the next listener of the same task, or nil
}

// Listen adds l to the listeners of handle, which is a *ticker.Handle. Call Listen from a callback of that handle's task.
// Package ticker sets this variable in its init function.
var Listen func(handle any, l *Listener)
