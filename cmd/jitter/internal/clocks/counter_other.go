//go:build !amd64 && !arm64

package clocks

const counterName = ""

func counter() int64 { return 0 }
