package clocks

const counterName = "TSC"

func counter() int64
