// Package rt is the kernel's side of running on time: clocks, absolute sleeps,
// thread scheduling, locked memory and idle states.
//
// Every change returns the function that undoes it. A refusal is a
// [*SettingError], which keeps the errno and names the remedy. On systems other
// than Linux, time and sleeping work on Go's timers and every kernel setting
// returns an error that matches [errors.ErrUnsupported].
package rt
