// Package rt wraps the kernel features that real-time work needs: clocks, absolute sleeps, thread scheduling, locked memory and idle
// states.
//
// Every function that makes a change returns a function, undo, that reverts the change. If the kernel refuses a change, the error is
// a [*SettingError], which holds the errno and suggests a remedy.
//
// On systems other than Linux, clocks and sleeps use Go's timers, and every kernel setting returns an error that matches
// [errors.ErrUnsupported].
package rt
