package clocks

const counterName = "CNTVCT_EL0"

func counter() int64
