package clocks

const counterName = "TSC"

// counter reads the CPU's time-stamp counter. It is written in assembly.
func counter() int64
