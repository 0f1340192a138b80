package clocks

const counterName = "CNTVCT_EL0"

// counter reads the CPU's virtual counter register. It is written in assembly.
func counter() int64
