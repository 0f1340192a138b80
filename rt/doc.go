// Package rt wraps the kernel features that real-time work needs: clocks, absolute sleeps,
// thread scheduling, locked memory and idle states.
//
// Every change returns the function that undoes it. If the kernel refuses a change, the error is a
// [*SettingError], which holds the errno and names the remedy. On systems other
// than Linux, time and sleeping work on Go's timers and every kernel setting
// returns an error that matches [errors.ErrUnsupported].
package rt
